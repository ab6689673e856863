import type { Clock } from '../time/clock.js';
import { onAbort } from '../time/signals.js';

/** A token bucket. */
export interface RateLimit {
  /** Requests a second over time. Zero or less means no limit. */
  readonly qps: number;
  /** Requests that may go at once after a lull. */
  readonly burst: number;
}

/** When both wait, background requests get one turn in this many. */
const BACKGROUND_TURN = 500;

/** A token bucket that serves waiters in order, and background ones mostly from spare capacity. */
export class RateLimiter {
  readonly #urgent = new Set<() => void>();
  readonly #background = new Set<() => void>();
  #tokens: number;
  #filledAt: number;
  #turn = 0;
  #cancelTimer?: () => void;

  constructor(
    private readonly limit: RateLimit,
    private readonly clock: Clock,
  ) {
    this.#tokens = Math.max(1, limit.burst);
    this.#filledAt = clock.monotonic();
  }

  /** Returns nothing if the request may go now, and otherwise a promise of its turn. */
  take(signal?: AbortSignal, background = false): Promise<void> | undefined {
    if (this.limit.qps <= 0) return undefined;
    if (this.#waiting === 0 && this.#spend()) return undefined;
    const line = background ? this.#background : this.#urgent;
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        unlink();
        resolve();
      };
      line.add(admit);
      const unlink = onAbort(signal, () => {
        line.delete(admit);
        this.#schedule();
        reject(signal?.reason as Error);
      });
      this.#schedule();
    });
  }

  get #waiting(): number {
    return this.#urgent.size + this.#background.size;
  }

  #spend(): boolean {
    const now = this.clock.monotonic();
    const earned = ((now - this.#filledAt) * this.limit.qps) / 1000;
    this.#tokens = Math.min(Math.max(1, this.limit.burst), this.#tokens + earned);
    this.#filledAt = now;
    if (this.#tokens < 1) return false;
    this.#tokens--;
    return true;
  }

  #schedule(): void {
    if (this.#waiting === 0) {
      this.#cancelTimer?.();
      this.#cancelTimer = undefined;
      return;
    }
    const delayMs = Math.ceil(((1 - this.#tokens) * 1000) / this.limit.qps);
    this.#cancelTimer ??= this.clock.after(delayMs, () => {
      this.#cancelTimer = undefined;
      while (this.#waiting > 0 && this.#spend()) this.#admitNext();
      this.#schedule();
    });
  }

  #admitNext(): void {
    const itsTurn = this.#urgent.size === 0 || ++this.#turn % BACKGROUND_TURN === 0;
    const line = itsTurn && this.#background.size > 0 ? this.#background : this.#urgent;
    const [admit] = line;
    if (!admit) return;
    line.delete(admit);
    admit();
  }
}
