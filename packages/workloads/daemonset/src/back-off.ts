import { backoffMs } from '@kcm/core';

const BACKOFF = { firstMs: 1000, maxMs: 15 * 60_000 };
const FORGET_AFTER_MS = 2 * BACKOFF.maxMs;

/** Slows the replacing of failed pods on each node, as when its kubelet rejects every one. */
export class NodeBackOff {
  readonly #failures = new Map<string, { readonly count: number; readonly at: number }>();

  /** Until when the next pod that fails on a node is left there. */
  until(node: string): number {
    const last = this.#failures.get(node);
    return last ? last.at + backoffMs(last.count, BACKOFF) : -Infinity;
  }

  /** Notes that a failed pod was deleted. */
  count(node: string, now: number): void {
    const last = this.#failures.get(node);
    const count = last && now - last.at < FORGET_AFTER_MS ? last.count + 1 : 1;
    this.#failures.set(node, { count, at: now });
  }

  forget(node: string): void {
    this.#failures.delete(node);
  }
}
