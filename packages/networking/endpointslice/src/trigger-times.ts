import { conditionOf } from '@kcm/core';
import type { PodView, ServiceView } from '@kcm/service-endpoints';

/** For each Service, when the earliest change happened that its slices do not show yet. */
export class TriggerTimes {
  /** By uid. A Service that has yet to be reconciled has no entry. */
  readonly #pending = new Map<string, string | undefined>();

  /** @param previous The pod as the Service last had it, if it did. */
  notePod(service: ServiceView, pod: PodView, previous: PodView | undefined): void {
    const time = readinessTimeOf(pod);
    if (time > readinessTimeOf(previous)) this.note(service, time);
  }

  note({ metadata: { uid } }: ServiceView, time: string | undefined): void {
    if (!time || !this.#pending.has(uid)) return;
    const known = this.#pending.get(uid);
    // The apiserver writes every time in UTC and to the second, so they sort as text.
    if (!known || time < known) this.#pending.set(uid, time);
  }

  /** The time for a reconcile's writes. If they fail, `note` it again. */
  take({ metadata: { uid, creationTimestamp } }: ServiceView): string | undefined {
    const time = this.#pending.has(uid) ? this.#pending.get(uid) : creationTimestamp;
    this.#pending.set(uid, undefined);
    return time;
  }

  forget({ metadata: { uid } }: ServiceView): void {
    this.#pending.delete(uid);
  }
}

function readinessTimeOf(pod: PodView | undefined): string {
  return (pod && conditionOf(pod, 'Ready')?.lastTransitionTime) ?? '';
}
