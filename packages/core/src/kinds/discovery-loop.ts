import { APIServices, CustomResourceDefinitions } from '../api/built-in.js';
import type { KubeObject } from '../api/model.js';
import type { Cache, IndexedView } from '../cache/cache.js';
import type { Discovery } from '../client/discovery.js';
import { shareReads } from '../client/share-reads.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Clock } from '../time/clock.js';
import { onAbort } from '../time/signals.js';
import { Catalog } from './catalog.js';

/** An aggregated API can gain a kind without any object changing. */
const POLL_MS = 30_000;
/** Discovery trails a new CRD by an unknown time, so polls restart at this interval and slow down. */
const FIRST_POLL_MS = 100;
const SLOWDOWN = 1.6;
const RETRY_MS = 2000;

export interface DiscoveryLoopContext {
  readonly discover: () => Promise<Discovery>;
  /** Watches until `signal` aborts. */
  readonly watch: (view: IndexedView) => Pick<Cache<KubeObject>, 'onChange' | 'synced'>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Keeps one catalog up to date for all the controllers of a term. It costs nothing until one needs it. */
export class DiscoveryLoop {
  catalog = new Catalog();
  /** Why the last round failed, if it did. */
  failure: string | undefined;
  /** Resolves when the catalog comes from a discovery that began after this call. */
  readonly rediscover = shareReads(() => this.#round());
  readonly #listeners = new Set<() => void>();
  #started?: Promise<void>;
  #intervalMs = POLL_MS;
  #next?: { readonly dueAt: number; readonly cancel: () => void };

  constructor(private readonly context: DiscoveryLoopContext) {}

  /** Resolves after the first round, even one that fails. */
  start(): Promise<void> {
    return (this.#started ??= this.#begin());
  }

  /** Calls `listener` after each round, until `signal` aborts. */
  onRound(listener: () => void, signal: AbortSignal): void {
    this.#listeners.add(listener);
    onAbort(signal, () => this.#listeners.delete(listener));
  }

  #begin(): Promise<void> {
    const { watch, signal } = this.context;
    onAbort(signal, () => this.#next?.cancel());
    // Opened before any other, so that the metadata watches of these two kinds share their informers.
    for (const cache of [
      watch(CustomResourceDefinitions.select('metadata.generation')),
      watch(APIServices.select('status.conditions.status')),
    ]) {
      void cache.synced.then(() => {
        cache.onChange(() => {
          this.#pollIn((this.#intervalMs = FIRST_POLL_MS));
        });
        // For what changed between the first round and this list.
        this.#pollIn(FIRST_POLL_MS);
      });
    }
    return this.#poll();
  }

  async #poll(): Promise<void> {
    await this.rediscover().catch(() => undefined);
    this.#intervalMs = Math.min(POLL_MS, this.#intervalMs * SLOWDOWN);
    this.#pollIn(this.failure === undefined ? this.#intervalMs : RETRY_MS);
  }

  /** The earliest time wins. */
  #pollIn(delayMs: number): void {
    const { clock, signal } = this.context;
    const dueAt = clock.monotonic() + delayMs;
    if (signal.aborted || (this.#next && this.#next.dueAt <= dueAt)) return;
    this.#next?.cancel();
    const cancel = clock.after(delayMs, () => {
      this.#next = undefined;
      void this.#poll();
    });
    this.#next = { dueAt, cancel };
  }

  async #round(): Promise<void> {
    try {
      this.catalog = new Catalog(await this.context.discover(), this.catalog);
      this.failure = undefined;
    } catch (error) {
      this.failure = messageOf(error);
      throw error;
    } finally {
      for (const listener of this.#listeners) listener();
    }
  }
}
