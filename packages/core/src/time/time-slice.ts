import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/**
 * Cuts long work into slices. A plain `await` does not let timers or sockets run, and the Lease
 * is renewed by a timer.
 */
export class TimeSlice {
  #endsAt = performance.now() + SLICE_MS;

  get spent(): boolean {
    return performance.now() >= this.#endsAt;
  }

  /** Lets the event loop turn, then begins a new slice. */
  async next(): Promise<void> {
    await setImmediate();
    this.#endsAt = performance.now() + SLICE_MS;
  }
}

/** The turn of the last visit to ask for one. */
let lastTurn = Promise.resolve();

/**
 * Visits every item, letting the event loop turn about every 10 ms. Visits that run at once take turns,
 * or each request of a new leader would wait for a slice from every controller.
 */
export async function forEachSliced<T>(
  items: Iterable<T>,
  visit: (item: T) => void,
): Promise<void> {
  let slice = new TimeSlice();
  for (const item of items) {
    visit(item);
    if (!slice.spent) continue;
    await (lastTurn = lastTurn.then(() => setImmediate()));
    slice = new TimeSlice();
  }
}
