import { keyOf } from '../api/keys.js';
import type { KubeObject, ObjectName } from '../api/model.js';
import { compareVersions } from '../api/resource-version.js';
import { covers, union, type Shape } from '../api/shape.js';
import { deepFreeze } from '../api/values.js';
import type { Rest } from '../client/rest.js';
import type { WatchEvent } from '../client/watch.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import { systemClock } from '../time/clock.js';
import { forEachSliced } from '../time/time-slice.js';
import { Batching } from './batching.js';
import type { Index, IndexedView } from './cache.js';
import { CallbackErrors } from './callback-errors.js';
import { Difference } from './difference.js';
import { ListWatch } from './list-watch.js';
import { Projector } from './projector.js';
import { Sharing } from './sharing.js';
import { Store } from './store.js';
import { Subscribers, withoutVersion } from './subscribers.js';
import type { UnreadableObjects } from './unreadable-objects.js';
import { ANY_KEY, Waiters } from './waiters.js';

const CATCH_UP_MS = 10_000;

export interface InformerContext {
  readonly rest: Rest;
  readonly logger: Logger;
  readonly metrics: Metrics;
  /** Freezes every cached object, so that a test fails where code changes one. */
  readonly freeze?: boolean;
  /** How long a silent watch may keep a write waiting before the kind is listed again. */
  readonly catchUpMs?: number;
  /** Has `run` end after one list, whether or not that succeeds, and watch nothing. */
  readonly listsOnce?: boolean;
}

/** A copy of every object of one resource, kept up to date. */
export class Informer<T extends KubeObject = KubeObject> {
  readonly subscribers = new Subscribers<T>();
  readonly callbackErrors: CallbackErrors;
  readonly #projectors: { controller: string; shape: Shape; projector: Projector<T> }[] = [];
  readonly #context: InformerContext;
  readonly #source: ListWatch<T>;
  readonly #waiters: Waiters;
  readonly #sharing = new Sharing();
  readonly #batching = new Batching();
  readonly #content: Shape;
  #store = new Store<T>();
  #cursor = '';
  #changedAt = '';
  #widened?: Promise<void>;
  #onlyList?: Promise<void>;

  /** @param firstShape The part of `view` to decode until `widen` asks for more. */
  constructor(
    readonly view: IndexedView<T>,
    context: InformerContext,
    private readonly firstShape = view.shape,
  ) {
    const logger = context.logger.child({ resource: view.id });
    this.#context = context;
    this.#content = withoutVersion(view.shape);
    this.callbackErrors = new CallbackErrors(view.id, logger, context.metrics);
    this.#waiters = new Waiters(systemClock, () => {
      this.#source.interrupt();
    });
    this.#source = new ListWatch(
      { ...view, shape: firstShape },
      {
        cursor: () => this.#cursor,
        needsList: () => this.#waiters.needList,
        gatherMs: () => this.#batching.gatherMs(!this.#waiters.isEmpty),
        get: (at) => this.#store.get(at),
        replace: (scan) => this.#replace(scan),
        apply: (event) => {
          this.#apply(event);
        },
      },
      { rest: context.rest, logger },
    );
  }

  /** A list replaces the store, so do not keep it across an `await`. */
  get store(): Store<T> {
    return this.#store;
  }

  /** The version that the store has reached. Empty until the first list. */
  get cursor(): string {
    return this.#cursor;
  }

  /** The version of the last list or change, if nothing is awaited: a cache that has it lacks nothing that this one knows. */
  get settledVersion(): string | undefined {
    return this.#waiters.isEmpty && this.isConfirmed ? this.#changedAt : undefined;
  }

  /** Whether `cursor` is known to be a version of the server's present history, which a restore of etcd replaces. */
  get isConfirmed(): boolean {
    return this.#source.isConfirmed;
  }

  /** The objects that cannot be decoded. The store has an old copy of each, or only its metadata. */
  get unreadable(): UnreadableObjects {
    return this.#source.unreadable;
  }

  /** Whether the last list was refused with a 401 or 403. */
  get isRefused(): boolean {
    return this.#source.isRefused;
  }

  get failure(): string | undefined {
    return this.#source.failure;
  }

  /** Whether the watch is known to be behind the server, though it may not have failed. */
  get isStale(): boolean {
    return this.#waiters.areOverdue;
  }

  /** Whether the server has said that it does not serve the kind. */
  get isUnserved(): boolean {
    return this.#source.isUnserved;
  }

  /** One for each controller and shape, so that a later term finds its indexes built. */
  projectorFor(controller: string, shape: Shape): Projector<T> {
    const known = this.#projectors.find(
      (one) =>
        one.controller === controller && covers(one.shape, shape) && covers(shape, one.shape),
    );
    if (known) return known.projector;
    const projector = new Projector<T>({
      controller,
      held: this.view.shape,
      wanted: shape,
      errors: this.callbackErrors,
      freeze: this.#context.freeze,
    });
    this.#projectors.push({ controller, shape, projector });
    return projector;
  }

  /** Before the first list: has the indexes of a controller's view built as objects arrive. */
  declare(controller: string, { shape, indexes = [] }: IndexedView<T>): void {
    const projector = this.projectorFor(controller, shape);
    const added = indexes.map((index) => projector.index(index as Index<T>));
    this.#store = new Store([...this.#store.indexes, ...added]);
  }

  async run(signal: AbortSignal): Promise<void> {
    if (this.#context.listsOnce) await (this.#onlyList ??= this.#source.listOnce(signal));
    else await this.#source.run(signal);
    this.#waiters.close();
  }

  hasReached(resourceVersion: string): boolean {
    return (compareVersions(this.#cursor, resourceVersion) ?? -1) >= 0;
  }

  /** Resolves when `holds` is true of the cached object, a list begun after this call is stored, or the informer stops. */
  until(
    at: ObjectName,
    holds: (cached: T | undefined) => boolean,
    patienceMs = this.#catchUpMs,
  ): Promise<void> {
    return this.#waiters.add(keyOf(at), () => holds(this.#store.get(at)), patienceMs);
  }

  /** Asks those who wait for an object again, when what they wait for has changed. */
  recheck(at: ObjectName): void {
    this.#waiters.check(keyOf(at));
  }

  reach(resourceVersion: string, patienceMs = this.#catchUpMs): Promise<void> {
    return this.#waiters.add(ANY_KEY, () => this.hasReached(resourceVersion), patienceMs);
  }

  /** Resolves when a list begun after this call is stored. */
  refresh(): Promise<void> {
    return this.#waiters.add(ANY_KEY, () => false, 0);
  }

  /** Resolves when the store has the fields of `shape`, listing again if they were not decoded. */
  async widen(shape: Shape): Promise<void> {
    if (covers(this.firstShape, shape)) return;
    const { view } = this.#source;
    if (!covers(view.shape, shape)) {
      this.#source.view = { ...view, shape: union(view.shape, shape) };
      this.#widened = this.refresh();
    }
    await this.#widened;
  }

  /** Lists again, since etcd has been restored. */
  distrust(): void {
    this.#source.distrust();
  }

  get #catchUpMs(): number {
    return this.#context.catchUpMs ?? CATCH_UP_MS;
  }

  /** The new store is built aside, so that a reader sees all of the old one or all of the new. */
  async #replace(scan: (receive: (object: T) => void) => Promise<string>): Promise<void> {
    const settleWaiters = this.#waiters.beginList();
    const before = this.#store;
    const after = new Store(before.indexes);
    this.#changedAt = this.#cursor = await scan((object) => {
      after.set(this.#prepared(object, before.get(object.metadata)));
    });
    this.#store = after;
    const notify = this.subscribers.notifier();
    await forEachSliced(before, (previous) => {
      if (after.get(previous.metadata)) return;
      notify(undefined, previous);
      this.callbackErrors.forget(previous);
    });
    if (!this.subscribers.isEmpty) {
      await forEachSliced(after, (current) => {
        const previous = before.get(current.metadata);
        if (current !== previous) notify(current, previous);
      });
    }
    settleWaiters();
  }

  #apply(event: WatchEvent<T>): void {
    if (event.type === 'BOOKMARK') {
      this.#cursor = event.resourceVersion;
      this.#waiters.sawEvent(ANY_KEY);
      return;
    }
    const { metadata } = event.object;
    const previous = this.#store.get(metadata);
    const current = event.type === 'DELETED' ? undefined : this.#prepared(event.object, previous);
    const difference = current && previous && new Difference(current, previous);
    const isNews = difference?.touches(this.#content) ?? true;
    if (current) this.#store.set(current, difference);
    else this.#store.delete(metadata);
    if (!current) this.#sharing.forget(event.object);
    this.#changedAt = this.#cursor = metadata.resourceVersion;
    const { calls } = this.subscribers;
    if (isNews || this.subscribers.areAnnouncing)
      this.subscribers.notifier()(current, previous, difference);
    this.#batching.note(this.subscribers.calls !== calls, performance.now());
    if (!current) this.callbackErrors.forget(event.object);
    if (!this.#waiters.isEmpty) this.#waiters.sawEvent(keyOf(metadata));
  }

  #prepared(fresh: T, previous: T | undefined): T {
    const object = this.#sharing.share(fresh, previous);
    if (this.#context.freeze) deepFreeze(object);
    return object;
  }
}
