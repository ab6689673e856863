import { isReady, isTerminating } from '@kcm/core';
import type { PodView, ServiceView } from './views.js';

/** kube-proxy applies changes no more often than this by default. */
const MERGE_MS = 1000;

/** A pod as one Service has it and had it. It is absent where it gives no endpoint. */
export interface PodChange {
  readonly after?: PodView;
  readonly before?: PodView;
}

/** Ready pods that come, terminating pods that go, and pods that come or go without serving. */
type Kind = 'joining' | 'leaving' | 'idle';
type Latest = Partial<Record<Kind, { readonly podUid: string; readonly at: number }>>;

/**
 * Merges the writes for pods that come or go in quick succession. A change of readiness, the loss
 * of a ready endpoint and the first change of a kind never wait, and their write carries the rest.
 */
export class Bursts {
  /** By the Service's uid, the longest unchanged first. */
  readonly #latest = new Map<string, Latest>();

  /** Notes a change at a monotonic time, and says how long it may wait. */
  holdMs(service: ServiceView, change: PodChange, now: number): number {
    const podUid = (change.after ?? change.before)?.metadata.uid ?? '';
    const latest = this.#touch(service.metadata.uid, now);
    // A pod may wait to join only while the one before it is there to take the traffic.
    if (latest.joining?.podUid === podUid) latest.joining = undefined;
    const kind = kindOf(service, change);
    if (!kind) return 0;
    const isBurst = now - (latest[kind]?.at ?? -Infinity) < MERGE_MS;
    latest[kind] = { podUid, at: now };
    return isBurst && !(change.after && change.before) ? MERGE_MS : 0;
  }

  /** Moves a Service to the back, and forgets those whose bursts are over. */
  #touch(uid: string, now: number): Latest {
    const latest = this.#latest.get(uid) ?? {};
    this.#latest.delete(uid);
    for (const [other, { joining, leaving, idle }] of this.#latest) {
      if ([joining, leaving, idle].some((last) => last && now - last.at < MERGE_MS)) break;
      this.#latest.delete(other);
    }
    this.#latest.set(uid, latest);
    return latest;
  }
}

function kindOf({ spec }: ServiceView, { after, before }: PodChange): Kind | undefined {
  if (after && before) return isTerminating(after) ? 'leaving' : undefined;
  const pod = after ?? before;
  if (!pod || spec?.publishNotReadyAddresses) return after && 'joining';
  if (!isReady(pod)) return 'idle';
  if (isTerminating(pod)) return before && 'leaving';
  return after && 'joining';
}
