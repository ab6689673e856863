/** After this many events in a row that wake no listener, as nodes' Leases give, the next can wait long. */
const DULL = { events: 100, gatherMs: 50 };
/** After this many, the next is less likely still to matter. */
const VERY_DULL = { events: 500, gatherMs: 100 };
/** With this many events in so short a time, as in a large rollout, the next can wait a moment. */
const BUSY = { events: 5, withinMs: 100, gatherMs: 40 };

/**
 * Decides how long a watch's events wait to be handled together. That costs far less CPU than
 * handling each as it comes, and lets one reconcile answer several. A lone event never waits.
 */
export class Batching {
  #unheard = 0;
  #window = { from: -Infinity, events: 0, wasBusy: false };

  /** Notes an event at a monotonic time, and whether it woke a listener. */
  note(wasHeard: boolean, now: number): void {
    this.#unheard = wasHeard ? 0 : this.#unheard + 1;
    const { from, events } = this.#window;
    if (now - from >= BUSY.withinMs) {
      const wasBusy = events >= BUSY.events && now - from < 2 * BUSY.withinMs;
      this.#window = { from: now, events: 0, wasBusy };
    }
    this.#window.events++;
  }

  /** @param isAwaited Whether someone waits for the cache to show a write. */
  gatherMs(isAwaited: boolean): number {
    const dull = this.#unheard >= VERY_DULL.events ? VERY_DULL : DULL;
    if (this.#unheard >= dull.events && !isAwaited) return dull.gatherMs;
    return this.#window.wasBusy ? BUSY.gatherMs : 0;
  }
}
