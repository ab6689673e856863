import { setImmediate } from 'node:timers/promises';

/** A request takes several turns of the event loop, so work that can wait keeps them short. */
const SHARED_SLICE_MS = 4;
/** A short visit ends without waiting for a turn, and a long one soon makes way for those. */
const MOST_IN_FIRST_SLICE = 1000;

/**
 * Cuts long work into slices. A plain `await` does not let timers or sockets run, and the Lease
 * is renewed by a timer.
 */
export class TimeSlice {
  readonly #endsAt: number;

  constructor(lengthMs = 10) {
    this.#endsAt = performance.now() + lengthMs;
  }

  get spent(): boolean {
    return performance.now() >= this.#endsAt;
  }
}

// Pieces of work that run at once take turns, or each request of a new leader would wait for a slice from every controller.
let lastTurn = Promise.resolve();
let waiting = 0;

/** The slice that a piece of work begins with. It is spent already if others are waiting for theirs. */
export function firstSlice(): TimeSlice {
  return new TimeSlice(waiting > 0 ? 0 : SHARED_SLICE_MS);
}

/** A slice in a later turn of the event loop, after those that were asked for before. */
export async function nextSlice(): Promise<TimeSlice> {
  waiting++;
  await (lastTurn = lastTurn.then(() => setImmediate()));
  waiting--;
  return new TimeSlice(SHARED_SLICE_MS);
}

/** Visits every item, letting the event loop turn every few milliseconds. Visits that run at once take turns. */
export async function forEachSliced<T>(
  items: Iterable<T>,
  visit: (item: T) => void,
): Promise<void> {
  let slice = new TimeSlice();
  let visited = 0;
  for (const item of items) {
    visit(item);
    if (++visited === MOST_IN_FIRST_SLICE || slice.spent) slice = await nextSlice();
  }
}
