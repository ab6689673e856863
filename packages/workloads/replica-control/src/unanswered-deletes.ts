import type { KubeObject } from '@kcm/core';

/** Longer than an apiserver works on a write. */
const PENDING_MS = 60_000;

/** The pods whose deletes got no answer, and may yet take effect. */
export class UnansweredDeletes {
  /** By uid, on the monotonic clock. */
  readonly #expiries = new Map<string, number>();

  add({ metadata }: KubeObject, nowMs: number): void {
    this.#expiries.set(metadata.uid, nowMs + PENDING_MS);
  }

  /** As many pods as `chosen`, with those first. If others went in their place, both could go. */
  preferredTo<T extends KubeObject>(chosen: readonly T[], pods: readonly T[], nowMs: number): T[] {
    for (const [uid, atMs] of this.#expiries) if (atMs <= nowMs) this.#expiries.delete(uid);
    const isPending = ({ metadata }: T): boolean => this.#expiries.has(metadata.uid);
    const others = chosen.filter((pod) => !isPending(pod));
    return [...pods.filter(isPending), ...others].slice(0, chosen.length);
  }
}
