import { systemClock, type Clock } from '../time/clock.js';
import { finishesWithin } from '../time/signals.js';

/** Long enough for a write to reach the apiserver first, and too short for anyone to miss. */
const MOST_WAIT_MS = 5;

/** Lets the writes of eager queues, which traffic waits on, reach the apiserver ahead of those that only report. */
export class HeadStart {
  readonly #running = new Set<Promise<unknown>>();

  constructor(private readonly clock: Clock = systemClock) {}

  /** @param reconcile Must not reject. */
  giveTo(reconcile: Promise<unknown>): void {
    this.#running.add(reconcile);
    void reconcile.then(() => this.#running.delete(reconcile));
  }

  readonly wait = async (): Promise<void> => {
    if (this.#running.size === 0) return;
    await finishesWithin(this.clock, MOST_WAIT_MS, Promise.all(this.#running));
  };
}
