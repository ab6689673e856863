import { BITS, contains, overlaps, type Cidr } from '@kcm/cidr';
import type { PoolSpec } from './options.js';

/** Blocks by their position in the pool, inclusive. */
type Span = readonly [first: number, last: number];

/**
 * One of the cluster's ranges, divided into blocks of the node mask size. A range that was given out
 * under another mask size may share a block with others, or cover many, and a block is free only when
 * nothing touches it.
 */
export class Pool {
  readonly range: Cidr;
  readonly size: number;
  readonly #maskSize: number;
  readonly #hostBits: bigint;
  /** How many ranges lie within each block. */
  readonly #within = new Map<number, number>();
  /** The ranges that cover several blocks. There are few, and each may cover millions. */
  readonly #wide: Span[] = [];
  #next = 0;

  constructor({ range, maskSize, services }: PoolSpec) {
    this.range = range;
    this.size = 2 ** (maskSize - range.prefix);
    this.#maskSize = maskSize;
    this.#hostBits = BigInt(BITS[range.family] - maskSize);
    if (services) this.occupy(services);
  }

  /** How many blocks are not free. */
  get used(): number {
    const singles = [...this.#within.keys()].map((block): Span => [block, block]);
    let [count, reached] = [0, -1];
    for (const [first, last] of [...singles, ...this.#wide].sort((a, b) => a[0] - b[0])) {
      count += Math.max(0, last - Math.max(reached, first - 1));
      reached = Math.max(reached, last);
    }
    return count;
  }

  /** Ignores whatever part of the range lies outside the pool. */
  occupy(range: Cidr): void {
    const span = this.#spanOf(range);
    if (!span) return;
    if (span[0] < span[1]) this.#wide.push(span);
    else this.#within.set(span[0], (this.#within.get(span[0]) ?? 0) + 1);
  }

  /** Undoes one `occupy` of this range. */
  release(range: Cidr): void {
    const span = this.#spanOf(range);
    if (!span) return;
    const [first, last] = span;
    if (first < last) {
      this.#wide.splice(
        this.#wide.findIndex((one) => one[0] === first && one[1] === last),
        1,
      );
      return;
    }
    const left = (this.#within.get(first) ?? 0) - 1;
    if (left > 0) this.#within.set(first, left);
    else this.#within.delete(first);
  }

  /** The next free block, without taking it, and how many were passed over. */
  findFree(): { range: Cidr; tries: number } | undefined {
    for (let passed = 0, tries = 0; passed < this.size; tries++) {
      const block = (this.#next + passed) % this.size;
      const wide = this.#wide.find(([first, last]) => first <= block && block <= last);
      if (!wide && !this.#within.has(block)) return { range: this.#rangeOf(block), tries };
      passed += wide ? wide[1] - block + 1 : 1;
    }
    return undefined;
  }

  /** Has the next search begin after this range, so that a freed block rests while routes to it expire. */
  moveOnFrom(range: Cidr): void {
    this.#next = ((this.#spanOf(range)?.[1] ?? -1) + 1) % this.size;
  }

  #rangeOf(block: number): Cidr {
    const first = this.range.first + (BigInt(block) << this.#hostBits);
    const last = first + (1n << this.#hostBits) - 1n;
    return { family: this.range.family, prefix: this.#maskSize, first, last };
  }

  #spanOf(range: Cidr): Span | undefined {
    if (!overlaps(range, this.range)) return undefined;
    const { first, last } = contains(this.range, range) ? range : this.range;
    const blockOf = (address: bigint): number =>
      Number((address - this.range.first) >> this.#hostBits);
    return [blockOf(first), blockOf(last)];
  }
}
