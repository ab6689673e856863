import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { Cache } from '../cache/cache.js';
import type { Clock } from '../time/clock.js';
import { pause } from '../time/signals.js';

/** A first list that takes longer counts as failing, so that nothing waits for it for ever. */
const FIRST_LIST_MS = 30_000;
/** No event tells that a first list has failed or is overdue. */
const LOADING_POLL_MS = 200;

/** One watch of `WatchedKinds`. It is loading, failing, or else complete and current. */
export class WatchedKind {
  /** Resolves when `isLoading` turns false. */
  readonly loaded: Promise<void>;
  readonly #clock: Clock;
  readonly #openedAt: number;

  /** @internal */
  constructor(
    readonly view: View,
    readonly cache: Cache<KubeObject>,
    /** Aborts when the kind is no longer watched in this way. */
    readonly signal: AbortSignal,
    clock: Clock,
  ) {
    this.#clock = clock;
    this.#openedAt = clock.monotonic();
    this.loaded = this.#load();
  }

  /** Whether its first list is on its way. */
  get isLoading(): boolean {
    return !this.cache.isSynced && !this.signal.aborted && this.problem === undefined;
  }

  /** A sentence that says why it cannot be listed or watched, while that is so. */
  get problem(): string | undefined {
    const { isSynced, failure } = this.cache;
    const isOverdue = !isSynced && this.#clock.monotonic() - this.#openedAt > FIRST_LIST_MS;
    const reason = failure ?? (isOverdue ? 'its first list has not finished' : undefined);
    return reason === undefined ? undefined : `cannot list ${this.view.id}: ${reason}`;
  }

  async #load(): Promise<void> {
    while (this.isLoading) {
      await Promise.race([this.cache.synced, pause(this.#clock, LOADING_POLL_MS, this.signal)]);
    }
  }
}
