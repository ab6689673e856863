import type { Clock } from '../time/clock.js';
import type { DiscoveredResource, Discovery } from './discovery.js';
import { resourcesOfKind, type KindReference } from './resolve-kind.js';
import { shareReads } from './share-reads.js';

const KIND_TRUSTED_MS = 30_000;
/** A missing kind may have just been installed, but many objects may be asking for it. */
const MISS_TRUSTED_MS = 1000;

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

  /** `resourcesOfKind` in a discovery of the last 30 s, or of the last second if that finds none. */
  async resourcesOfKind(reference: KindReference): Promise<readonly DiscoveredResource[]> {
    const known = resourcesOfKind(await this.get(KIND_TRUSTED_MS), reference);
    return known.length > 0 ? known : resourcesOfKind(await this.get(MISS_TRUSTED_MS), reference);
  }

  /** Looks something up in a discovery of the last 30 s, and in one of the last second if `look` throws. */
  async find<T>(look: (discovery: Discovery) => T): Promise<T> {
    const known = await this.get(KIND_TRUSTED_MS);
    try {
      return look(known);
    } catch {
      return look(await this.get(MISS_TRUSTED_MS));
    }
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
