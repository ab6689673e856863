import type { KubeObject } from '../api/model.js';
import { ApiError, hasReason } from '../client/errors.js';
import { Reader } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { watch, type WatchEvent } from '../client/watch.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { backoffMs, jittered } from '../time/backoff.js';
import { systemClock } from '../time/clock.js';
import { childOf, pause } from '../time/signals.js';
import { NetworkError } from '../transport/errors.js';
import type { IndexedView } from './cache.js';
import { scopeOf } from './scope.js';

const BACKOFF = { firstMs: 200, maxMs: 8000 };
/** A watch that lasted this long was healthy, however it ended. */
const HEALTHY_WATCH_MS = 1000;

type State = 'list' | 'watch';

/** Where a `ListWatch` puts what it reads. */
export interface Sink<T> {
  /** The version to watch from. */
  cursor(): string;
  /** Whether only a new list will do. */
  needsList(): boolean;
  /** Whether the next events may wait a moment. */
  isUnhurried(): boolean;
  /** Replaces everything with what `scan` delivers. `scan` resolves to the list's version. */
  replace(scan: (receive: (object: T) => void) => Promise<string>): Promise<void>;
  apply(event: WatchEvent<T>): void;
}

/** Keeps a sink up to date for as long as it runs: list, watch, watch again, and list again when in doubt. */
export class ListWatch<T extends KubeObject> {
  #failure?: string;
  #failures = 0;
  #isUnserved = false;
  #watching?: AbortController;

  constructor(
    private readonly view: IndexedView<T>,
    private readonly sink: Sink<T>,
    private readonly context: { readonly rest: Rest; readonly logger: Logger },
  ) {}

  /** Why the sink is not being kept up to date, while that is so. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** Whether the last list was answered with a 404. */
  get isUnserved(): boolean {
    return this.#isUnserved;
  }

  /** Ends the present watch, so that `needsList` is asked again. */
  interrupt(): void {
    this.#watching?.abort();
  }

  async run(signal: AbortSignal): Promise<void> {
    let state: State = 'list';
    while (!signal.aborted) {
      state = await (state === 'list' || this.sink.needsList()
        ? this.#list(signal)
        : this.#watch(signal));
    }
  }

  /** A list with no version is consistent, so it is right even if its version is lower than the last. */
  async #list(signal: AbortSignal): Promise<State> {
    const reader = new Reader(this.context.rest, { signal, retry: false });
    try {
      await this.sink.replace(
        async (receive) =>
          (await reader.scan(this.view, scopeOf(this.view), receive)).resourceVersion,
      );
      this.#isUnserved = false;
      return 'watch';
    } catch (error) {
      this.#isUnserved = error instanceof ApiError && error.code === 404;
      await this.#backOff(signal, isExpired(error) ? undefined : error);
      return 'list';
    }
  }

  async #watch(signal: AbortSignal): Promise<State> {
    const attempt = (this.#watching = childOf(signal));
    let openedAt = Infinity;
    const onOpen = (): void => {
      openedAt = performance.now();
      if (this.#failure !== undefined) this.context.logger.debug({}, 'Watching again');
      this.#failure = undefined;
    };
    const options = {
      ...scopeOf(this.view),
      resourceVersion: this.sink.cursor(),
      signal: attempt.signal,
      onOpen,
      mayGather: () => this.sink.isUnhurried(),
    };
    const error = await watch(this.context.rest, this.view, options, (event) => {
      this.sink.apply(event);
    }).catch((caught: unknown) => caught);
    const interrupted = attempt.signal.aborted;
    attempt.abort();
    if (interrupted) return 'watch';
    // A cut connection loses nothing. A server that could not be reached may have come back on a
    // restored etcd, where a watch from our version would be accepted and stay silent.
    const wasCut = error instanceof NetworkError && openedAt !== Infinity;
    const canResume =
      error === undefined || wasCut || (error instanceof ApiError && error.code === 429);
    if (performance.now() - openedAt >= HEALTHY_WATCH_MS) this.#failures = 0;
    else await this.#backOff(signal, wasCut || isExpired(error) ? undefined : error);
    return canResume ? 'watch' : 'list';
  }

  async #backOff(signal: AbortSignal, error: unknown): Promise<void> {
    if (signal.aborted) return;
    if (error !== undefined) {
      const failure = messageOf(error);
      // The manager reports an outage once. Each kind doing so would bury the log.
      const isNews = this.#failure === undefined && isAboutThisKind(error);
      this.context.logger[isNews ? 'warn' : 'debug']({ error: failure }, 'Cannot list or watch');
      this.#failure = failure;
    }
    const askedMs = Math.min(BACKOFF.maxMs, (error instanceof ApiError && error.retryAfterMs) || 0);
    await pause(systemClock, askedMs + jittered(backoffMs(++this.#failures, BACKOFF)), signal);
  }
}

function isExpired(error: unknown): boolean {
  return (
    (error instanceof ApiError && error.code === 410) || hasReason(error, 'ResourceVersionTooLarge')
  );
}

function isAboutThisKind(error: unknown): boolean {
  if (error instanceof ApiError) return error.code !== 429 && error.code !== 401;
  return !(error instanceof NetworkError);
}
