import type { Explanation } from './explanation.js';
import { memo } from './memo.js';

const MOST_DECISIONS = 10_000;
const FEWEST_TO_SWEEP = 64;

export type Decision = Pick<Explanation, 'decidedAt' | 'notes' | 'writes' | 'writeCount' | 'error'>;

/** The last decision about each key, for as long as someone could ask about it. */
export class Decisions {
  readonly #byKey = memo<Decision>(MOST_DECISIONS);
  #untilSweep = FEWEST_TO_SWEEP;

  constructor(private readonly isGone: (key: string) => boolean) {}

  get(key: string): Decision | undefined {
    return this.#byKey.peek(key);
  }

  keys(): string[] {
    return [...this.#byKey.keys()];
  }

  /** An object can go without another reconcile, so they are swept, at a constant cost for each. */
  set(key: string, decision: Decision): void {
    if (!this.#byKey.has(key) && --this.#untilSweep === 0) {
      for (const known of this.keys()) if (this.isGone(known)) this.#byKey.delete(known);
      this.#untilSweep = Math.max(FEWEST_TO_SWEEP, this.#byKey.size);
    }
    this.#byKey.set(key, decision);
  }
}
