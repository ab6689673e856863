const HOLD_MS = 500;
const MOST_LAG_MS = 5000;

/**
 * Merges the status writes of one object while it is changing quickly. Keep one in the object's
 * `memory`, and write at once whatever is final or bad news. Times are monotonic.
 */
export class StatusPacer {
  #behind?: { readonly since: number; readonly dueAt: number };

  /**
   * Notes that the stored status is behind, and says how much longer it may stay so: half a second
   * from when it fell behind, or until its turn among `turns`.
   */
  holdMs(now: number, turns?: StatusTurns): number {
    this.#behind ??= { since: now, dueAt: turns?.take(now) ?? now + HOLD_MS };
    return Math.max(0, this.#behind.dueAt - now);
  }

  /** Holds anew after work begun at `startedAt` whose results are about to come in, up to 5 s in all. */
  postpone(startedAt: number, now: number): void {
    const since = this.#behind?.since ?? startedAt;
    this.#behind = { since, dueAt: Math.min(since + MOST_LAG_MS, now + HOLD_MS) };
  }

  /** Notes that the stored status is right. */
  caughtUp(): void {
    this.#behind = undefined;
  }
}

/** Spaces out the held statuses of many objects, for counts that no controller waits on. None waits over 5 s. */
export class StatusTurns {
  #lastAt = -Infinity;

  take(now: number): number {
    this.#lastAt = Math.min(now + MOST_LAG_MS, Math.max(now, this.#lastAt) + HOLD_MS);
    return this.#lastAt;
  }
}
