import type { KubeObject, ObjectName } from '../api/model.js';
import { compareVersions } from '../api/resource-version.js';
import { ApiError, isExpired, hasReason } from '../client/errors.js';
import { readPages } from '../client/pages.js';
import type { Rest } from '../client/rest.js';
import { watch, type WatchEvent } from '../client/watch.js';
import type { UnreadableObject } from '../codec/codec.js';
import { asObject } from '../codec/negotiation.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { backoffMs, jittered } from '../time/backoff.js';
import { systemClock, type Clock } from '../time/clock.js';
import { childOf, pause } from '../time/signals.js';
import { NetworkError } from '../transport/errors.js';
import type { IndexedView } from './cache.js';
import { scopeOf } from './scope.js';
import { UnreadableObjects } from './unreadable-objects.js';

const BACKOFF = { firstMs: 200, maxMs: 8000 };
/** A watch that lasted this long was healthy, however it ended. */
const HEALTHY_WATCH_MS = 1000;
/** One token may expire by bad luck. When a second does, the list is too slow for pages. */
const MOST_EXPIRED_TOKENS = 2;
/** A load balancer that holds a request this long may be hiding a restart of the apiserver. */
const HELD_UP_MS = 3000;
/** How long a resumed watch gets to show by an event that the server has reached its version. */
const SILENCE_MS = 2000;

type State = 'list' | 'watch';

/** Where a `ListWatch` puts what it reads. */
export interface Sink<T> {
  /** The version to watch from. */
  cursor(): string;
  /** Whether only a new list will do. */
  needsList(): boolean;
  /** How long the next events may wait, to be handled together. */
  gatherMs(): number;
  get(at: ObjectName): T | undefined;
  /** Replaces everything with what `scan` delivers. `scan` resolves to the list's version. */
  replace(scan: (receive: (object: T) => void) => Promise<string>): Promise<void>;
  apply(event: WatchEvent<T>): void;
}

export interface ListWatchContext {
  readonly rest: Rest;
  readonly logger: Logger;
  /** What lasting failures are timed by. */
  readonly clock?: Clock;
}

/**
 * Keeps a sink up to date for as long as it runs: list, watch, watch again, and list again when in
 * doubt. The doubt is a restored etcd, where a watch from our version is accepted and stays silent.
 */
export class ListWatch<T extends KubeObject> {
  readonly unreadable: UnreadableObjects;
  readonly #lasting: LastingFailure;
  #failure?: string;
  #failures = 0;
  #expiredTokens = 0;
  #answersAtFailure = 0;
  /** The status with which the last list failed. */
  #listFailedWith?: number;
  #isConfirmed = false;
  #mustList = false;
  #watching?: AbortController;

  constructor(
    /** What is decoded. A change takes effect with the next list. */
    public view: IndexedView<T>,
    private readonly sink: Sink<T>,
    private readonly context: ListWatchContext,
  ) {
    this.unreadable = new UnreadableObjects(context.logger);
    this.#lasting = new LastingFailure(context.clock);
  }

  /** Why the sink is not being kept up to date, while that is so. */
  get failure(): string | undefined {
    return this.#failure;
  }

  /** Whether the last list was answered with a 404. */
  get isUnserved(): boolean {
    return this.#listFailedWith === 404;
  }

  /** Whether the last list was refused with a 401 or 403. */
  get isRefused(): boolean {
    return this.#listFailedWith === 401 || this.#listFailedWith === 403;
  }

  /** Whether the sink's version is known to be one of the server's present history. */
  get isConfirmed(): boolean {
    return this.#isConfirmed && !this.#mustList;
  }

  /** Ends the present watch, so that `needsList` is asked again. */
  interrupt(): void {
    this.#watching?.abort();
  }

  /** Lists again, and vouches for nothing until then. */
  distrust(): void {
    this.#mustList = true;
    this.interrupt();
  }

  async run(signal: AbortSignal): Promise<void> {
    let state: State = 'list';
    while (!signal.aborted) {
      state = await (state === 'list' || this.#mustList || this.sink.needsList()
        ? this.#list(signal)
        : this.#watch(signal));
    }
  }

  /** In place of `run`. It never rejects: see `failure`. */
  async listOnce(signal: AbortSignal): Promise<void> {
    try {
      await this.sink.replace((receive) => this.#readAll(receive, signal));
    } catch (error) {
      this.#listFailedWith = error instanceof ApiError ? error.code : undefined;
      this.#failure = messageOf(error);
    }
  }

  /** A list with no version is consistent, so it is right even if its version is lower than the last. */
  async #list(signal: AbortSignal): Promise<State> {
    this.#mustList = this.#isConfirmed = false;
    try {
      await this.sink.replace((receive) => this.#readAll(receive, signal));
      this.#listFailedWith = undefined;
      this.#isConfirmed = true;
      return 'watch';
    } catch (error) {
      this.#listFailedWith = error instanceof ApiError ? error.code : undefined;
      if (isExpired(error)) this.#expiredTokens++;
      await this.#backOff(signal, error, isTooOldOrNew(error));
      return 'list';
    }
  }

  async #readAll(receive: (object: T) => void, signal: AbortSignal): Promise<string> {
    const unreadable: UnreadableObject[] = [];
    const options = {
      ...scopeOf(this.view),
      policy: { signal, retry: false },
      isUnpaged: this.#expiredTokens >= MOST_EXPIRED_TOKENS,
      onThrottled: (error: ApiError) => this.#backOff(signal, error),
      onUnreadable: (object: UnreadableObject) => {
        unreadable.push(object);
        const standIn = this.#standInFor(object);
        if (standIn) receive(standIn);
      },
    };
    const { resourceVersion } = await readPages(this.context.rest, this.view, options, receive);
    this.unreadable.replace(unreadable);
    this.#expiredTokens = 0;
    return resourceVersion;
  }

  async #watch(signal: AbortSignal): Promise<State> {
    const attempt = (this.#watching = childOf(signal));
    const sentAt = performance.now();
    const progress = { openedAt: Infinity, hasTimedOut: false };
    const onOpen = (): void => {
      progress.openedAt = performance.now();
      if (this.#failure !== undefined) this.context.logger.debug({}, 'Watching again');
      this.#failure = undefined;
      const wasHeldUp = progress.openedAt - sentAt >= HELD_UP_MS;
      if (wasHeldUp && !this.#isConfirmed) this.distrust();
      else if (wasHeldUp || !this.#isConfirmed) void this.#confirm(attempt.signal);
    };
    const options = {
      ...scopeOf(this.view),
      resourceVersion: this.sink.cursor(),
      signal: attempt.signal,
      onOpen,
      onTimeout: () => (progress.hasTimedOut = true),
      onUnreadable: this.#applyUnreadable,
      gatherMs: () => this.sink.gatherMs(),
    };
    const error = await watch(this.context.rest, this.view, options, (event) => {
      this.#isConfirmed = true;
      if (event.type !== 'BOOKMARK') this.unreadable.delete(event.object.metadata);
      this.sink.apply(event);
    }).catch((caught: unknown) => caught);
    const interrupted = attempt.signal.aborted;
    attempt.abort();
    if (interrupted) return 'watch';
    this.#isConfirmed &&= progress.hasTimedOut;
    // A cut connection loses nothing. A server that could not be reached may have been restored.
    const wasCut = error instanceof NetworkError && progress.openedAt !== Infinity;
    const canResume =
      error === undefined || wasCut || (error instanceof ApiError && error.code === 429);
    if (performance.now() - progress.openedAt >= HEALTHY_WATCH_MS) {
      this.#failures = 0;
      this.#lasting.clear();
    } else {
      const cause = error ?? new NetworkError('the watch ended at once', { sent: true });
      await this.#backOff(signal, cause, error === undefined || wasCut || isTooOldOrNew(error));
    }
    return canResume ? 'watch' : 'list';
  }

  /** Asks a server that sends no event which version it is at. */
  async #confirm(signal: AbortSignal): Promise<void> {
    const { rest, logger } = this.context;
    const from = this.sink.cursor();
    this.#isConfirmed = false;
    await pause(systemClock, SILENCE_MS, signal);
    if (this.isConfirmed) return;
    const ignore = (): void => undefined;
    const options = { ...scopeOf(this.view), limit: 1, policy: { signal }, onUnreadable: ignore };
    const present = await readPages(rest, this.view, options, ignore).catch(ignore);
    if (signal.aborted) return;
    if (present && (compareVersions(present.resourceVersion, from) ?? 0) >= 0) {
      this.#isConfirmed = true;
      return;
    }
    if (present) logger.info({ from, to: present.resourceVersion }, 'The version has gone back');
    this.distrust();
  }

  /** An object that cannot be decoded is there all the same: as its last readable copy, or else as its metadata. */
  #standInFor({ metadata, outline }: UnreadableObject): T | undefined {
    const known = this.sink.get(metadata);
    if (!outline || known?.metadata.uid === outline.metadata.uid) return known;
    return asObject(this.view, outline);
  }

  readonly #applyUnreadable = (object: UnreadableObject, isDeleted: boolean): void => {
    const { resourceVersion = this.sink.cursor() } = object.metadata;
    const known = this.sink.get(object.metadata);
    if (isDeleted) {
      this.unreadable.delete(object.metadata);
      const last = known && { ...known, metadata: { ...known.metadata, resourceVersion } };
      if (last) this.sink.apply({ type: 'DELETED', object: last });
    } else {
      this.unreadable.add(object);
      const standIn = this.#standInFor(object);
      if (standIn && standIn !== known) this.sink.apply({ type: 'ADDED', object: standIn });
    }
    this.sink.apply({ type: 'BOOKMARK', resourceVersion });
  };

  /** @param isExpected Whether this happens in a healthy cluster, and matters only if it goes on. */
  async #backOff(signal: AbortSignal, error: unknown, isExpected = false): Promise<void> {
    if (signal.aborted) return;
    const level = this.#levelOf(error, isExpected);
    this.context.logger[level]({ error: messageOf(error) }, 'Cannot list or watch');
    if (!isExpected) this.#failure = messageOf(error);
    const askedMs = Math.min(BACKOFF.maxMs, (error instanceof ApiError && error.retryAfterMs) || 0);
    await pause(systemClock, askedMs + jittered(backoffMs(++this.#failures, BACKOFF)), signal);
  }

  #levelOf(error: unknown, isExpected: boolean): 'warn' | 'debug' {
    const { answers } = this.context.rest.transport;
    const code = error instanceof ApiError ? error.code : undefined;
    const isOutage =
      code === 401 || (error instanceof NetworkError && answers === this.#answersAtFailure);
    this.#answersAtFailure = answers;
    // An apiserver that comes back from an outage refuses everyone for a moment.
    const mayPass = isExpected || this.#failure !== undefined || code === 429;
    if (!isOutage) return this.#lasting.note(mayPass || error instanceof NetworkError);
    // The manager reports an outage once. Each kind doing so would bury the log.
    this.#lasting.clear();
    return 'debug';
  }
}

function isTooOldOrNew(error: unknown): boolean {
  return isExpired(error) || hasReason(error, 'ResourceVersionTooLarge');
}
