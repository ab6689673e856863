import type { Clock } from '../time/clock.js';
import type { Discovery } from './discovery.js';
import { shareReads } from './share-reads.js';

interface Reading {
  readonly result: Promise<Discovery>;
  readonly begunAt: number;
}

/** Shares discovery between callers, each of which says how old an answer it can bear. */
export class DiscoveryCache {
  #last?: Reading;
  readonly #fresh = shareReads(() => this.#begin());

  /** @internal */
  constructor(
    private readonly discover: () => Promise<Discovery>,
    private readonly clock: Clock,
  ) {}

  /** Discovery that began less than `maxAgeMs` before this call. With 0, it begins after the call. */
  get(maxAgeMs: number): Promise<Discovery> {
    const last = this.#last;
    if (last && this.clock.monotonic() - last.begunAt < maxAgeMs) return last.result;
    return this.#fresh();
  }

  #begin(): Promise<Discovery> {
    const reading = { begunAt: this.clock.monotonic(), result: this.discover() };
    this.#last = reading;
    reading.result.catch(() => {
      if (this.#last === reading) this.#last = undefined;
    });
    return reading.result;
  }
}
