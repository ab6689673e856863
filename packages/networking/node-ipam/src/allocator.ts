import { contains, formatCidr, overlaps, parseCidr, type Cidr } from '@kcm/cidr';
import { deepEqual } from '@kcm/core';
import type { PoolSpec } from './options.js';
import { Pool } from './pool.js';

/** Hears what happens in each pool. */
export interface PoolObserver {
  occupied(pool: Pool, count: number): void;
  released(pool: Pool): void;
  searched(pool: Pool, tries: number): void;
}

/**
 * Which node holds which ranges, by uid. A node holds them from before the write that assigns them
 * until it has gone or shows others, so a write of unknown outcome can never give a range twice.
 */
export class Allocator {
  readonly pools: readonly Pool[];
  readonly #observer?: PoolObserver;
  readonly #held = new Map<string, readonly Cidr[]>();
  /** What was last chosen for each node that has yet to show a range, and whether another node has since shown it. */
  readonly #offers = new Map<string, { ranges: readonly Cidr[]; isOvertaken?: boolean }>();

  constructor(specs: readonly PoolSpec[], observer?: PoolObserver) {
    this.pools = specs.map((spec) => new Pool(spec));
    this.#observer = observer;
    // The Services' part.
    for (const pool of this.pools) observer?.occupied(pool, pool.used);
  }

  /** The ranges for a node that has none: the same at every call, until another node shows them. If a pool is full, it takes none. */
  reserve(uid: string): { ranges: string[] } | { full: Pool } {
    const offer = this.#offers.get(uid);
    const held = offer?.ranges ?? this.#held.get(uid);
    if (held && !offer?.isOvertaken) return { ranges: held.map(formatCidr) };
    const found = [];
    for (const pool of this.pools) {
      const free = pool.findFree();
      if (!free) return { full: pool };
      found.push({ pool, ...free });
    }
    for (const { pool, range, tries } of found) {
      pool.moveOnFrom(range);
      this.#observer?.searched(pool, tries);
    }
    const ranges = found.map(({ range }) => range);
    this.#hold(uid, ranges);
    this.#offers.set(uid, { ranges });
    return { ranges: ranges.map(formatCidr) };
  }

  /** Notes the ranges that a node really has, or none if it has gone. Returns whether any was given up. */
  record(uid: string, texts: readonly string[]): boolean {
    const ranges = texts.flatMap((text) => parseCidr(text) ?? []);
    const held = this.#held.get(uid) ?? [];
    this.#offers.delete(uid);
    // A node can turn up with what was offered: one made by hand, or brought back by a restore of etcd.
    for (const offer of this.#offers.values()) {
      offer.isOvertaken ||= offer.ranges.some((one) =>
        ranges.some((range) => overlaps(one, range)),
      );
    }
    if (deepEqual(held, ranges)) return false;
    this.#held.delete(uid);
    for (const [pool, range] of this.#inPools(held)) {
      pool.release(range);
      this.#observer?.released(pool);
    }
    if (ranges.length > 0) this.#hold(uid, ranges);
    return held.length > 0;
  }

  /** Whether a range is not wholly within one of the cluster's. */
  isForeign(text: string): boolean {
    const range = parseCidr(text);
    return !range || !this.pools.some((pool) => contains(pool.range, range));
  }

  /** An earlier offer stays held too, since its write may yet land. */
  #hold(uid: string, ranges: readonly Cidr[]): void {
    this.#held.set(uid, [...(this.#held.get(uid) ?? []), ...ranges]);
    for (const [pool, range] of this.#inPools(ranges)) {
      pool.occupy(range);
      this.#observer?.occupied(pool, 1);
    }
  }

  #inPools(ranges: readonly Cidr[]): [Pool, Cidr][] {
    return this.pools.flatMap((pool) =>
      ranges
        .filter((range) => overlaps(pool.range, range))
        .map((range): [Pool, Cidr] => [pool, range]),
    );
  }
}
