import { systemClock, type Clock } from '../time/clock.js';

/** Longer than a conflict, a restart or a burst of 429s takes to pass. */
const LASTING_MS = 15_000;
const REMIND_MS = 300_000;

/** Decides which tries of something that keeps failing deserve a warning. */
export class LastingFailure {
  #since?: number;
  #warnedAt = -Infinity;

  constructor(private readonly clock: Clock = systemClock) {}

  /**
   * Notes a failure, and returns the level to log it at. It warns at first, and every five minutes.
   * @param isRoutine Such a failure mostly passes by itself, and is warned of only once it has lasted.
   */
  note(isRoutine: boolean): 'warn' | 'debug' {
    const now = this.clock.monotonic();
    this.#since ??= now;
    if (isRoutine && now - this.#since < LASTING_MS) return 'debug';
    if (now - this.#warnedAt < REMIND_MS) return 'debug';
    this.#warnedAt = now;
    return 'warn';
  }

  clear(): void {
    this.#since = undefined;
    this.#warnedAt = -Infinity;
  }
}
