import { setImmediate } from 'node:timers/promises';
import type { Clock } from './clock.js';

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
}

/** A clock for tests that moves only when told to. */
export class VirtualClock implements Clock {
  readonly #timers = new Set<Timer>();
  readonly #startMs: number;
  #elapsedMs = 0;

  /** @param startMs The wall time to begin at. Default: the real time. */
  constructor(startMs = Date.now()) {
    this.#startMs = startMs;
  }

  /** How many timers are waiting. */
  get timers(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#startMs + this.#elapsedMs;
  }

  monotonic(): number {
    return this.#elapsedMs;
  }

  after(delayMs: number, callback: () => void): () => void {
    const timer = { dueAt: this.#elapsedMs + Math.max(0, delayMs), callback };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /** Moves time on, firing timers in order and letting promises run after each. */
  async advance(durationMs: number): Promise<void> {
    const endsAt = this.#elapsedMs + durationMs;
    await setImmediate();
    for (let timer = this.#firstDueBy(endsAt); timer; timer = this.#firstDueBy(endsAt)) {
      this.#timers.delete(timer);
      this.#elapsedMs = Math.max(this.#elapsedMs, timer.dueAt);
      timer.callback();
      await setImmediate();
    }
    this.#elapsedMs = Math.max(this.#elapsedMs, endsAt);
  }

  /** Moves time on without firing timers, as a frozen process finds it on waking. */
  stall(durationMs: number): void {
    this.#elapsedMs += durationMs;
  }

  #firstDueBy(time: number): Timer | undefined {
    let first: Timer | undefined;
    for (const timer of this.#timers) {
      if (timer.dueAt <= time && (!first || timer.dueAt < first.dueAt)) first = timer;
    }
    return first;
  }
}
