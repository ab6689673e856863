import { Amounts } from './amounts.js';

/** What the caches show of one kind. */
export interface Usage {
  readonly names: readonly string[];
  readonly total: Amounts;
  readonly released: Amounts;
  /**
   * The most that may be in use beyond `total`: what a live list has that the cache lacks, and what
   * admission has charged lately. Absent when nothing is known of that.
   */
  readonly unseen?: Amounts;
}

/**
 * The next `status.used`. Admission adds to it before it stores an object, so what it has above the
 * count may be objects that the cache has yet to show. It therefore falls only by what was seen to
 * be released, or to a total that has been checked live. Names without a usage stay as they are.
 */
export function nextUsed(stored: Amounts, usages: readonly Usage[]): Amounts {
  const used = new Amounts(stored);
  for (const { names, total, released, unseen } of usages) {
    for (const name of names) {
      const counted = total.of(name);
      const credited = stored.of(name).minus(released.of(name));
      const checked = unseen && counted.plus(unseen.of(name));
      used.set(name, counted.max(checked && checked.compare(credited) < 0 ? checked : credited));
    }
  }
  return used;
}

/** Follows what admission charges one quota during a wait, after which older charges must have shown up. */
export class RecentCharges {
  /** What was charged since the wait began. */
  amounts = new Amounts();
  #last = new Amounts();
  #waitCount = 0;
  #isWaiting = false;

  /** Takes in a status from the cache. Any rise is a charge. */
  saw(used: Amounts): void {
    this.amounts.addAll(used.excessOver(this.#last));
    this.#last = used;
  }

  wrote(used: Amounts): void {
    this.#last = used;
  }

  /** The name of the present wait, which begins now unless it has begun. */
  wait(): string {
    if (!this.#isWaiting) {
      this.#isWaiting = true;
      this.#waitCount++;
      this.amounts = new Amounts();
    }
    return `charges ${this.#waitCount}`;
  }

  endWait(): void {
    this.#isWaiting = false;
  }
}
