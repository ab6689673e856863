const MOST_LAG_MS = 500;

/**
 * Merges the status writes of one object while it is changing quickly. Keep one in the object's
 * `memory`, and write at once whatever is final or bad news.
 */
export class StatusPacer {
  #behindSince?: number;

  /** Notes that the stored status is behind, and says how much longer it may stay so. */
  holdMs(monotonicMs: number): number {
    this.#behindSince ??= monotonicMs;
    return Math.max(0, this.#behindSince + MOST_LAG_MS - monotonicMs);
  }

  /** Notes that the stored status is right. */
  caughtUp(): void {
    this.#behindSince = undefined;
  }
}
