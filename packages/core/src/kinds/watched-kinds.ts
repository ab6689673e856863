import type { KubeObject } from '../api/model.js';
import { groupOf, type View } from '../api/resource.js';
import type { Cache, IndexedView, Listener } from '../cache/cache.js';
import { ControllerCache } from '../cache/controller-cache.js';
import { MultiNamespaceCache } from '../cache/multi-namespace-cache.js';
import type { DiscoveredResource } from '../client/discovery.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Clock } from '../time/clock.js';
import { childOf, finishesWithin } from '../time/signals.js';
import { forEachSliced } from '../time/time-slice.js';
import { signatureOf, type Catalog } from './catalog.js';
import type { DiscoveryLoop } from './discovery-loop.js';
import { WatchedKind } from './watched-kind.js';

/** A controller that starts on half-filled caches does much twice, so it waits this long for them. */
const WARM_UP_MS = 2000;

/** What `term.watchKinds` takes. */
export interface KindsSpec {
  /** Whether to watch a resource. It is asked again after each discovery, and by `ensure`. */
  readonly wants: (resource: DiscoveredResource) => boolean;
  /** The fields and indexes to keep. Default: the base metadata, on a watch that all controllers share. */
  readonly viewOf?: (resource: DiscoveredResource) => IndexedView;
  /** Whether it matters that an API of this group has never answered discovery. Default: it does. */
  readonly needsGroup?: (group: string) => boolean;
  /** Hears of each discovery that failed, or left a kind unexplored or failing. */
  readonly onProblems?: (problems: readonly string[]) => void;
  /** The log's message for such problems, which says what they cost. Default: that some kinds cannot be watched. */
  readonly warning?: string;
}

/** Hears of the objects of every watched kind. */
export interface KindsListener {
  /** As a cache's listener. An object can be announced as an add more than once. */
  changed(view: View, current: KubeObject | undefined, previous: KubeObject | undefined): void;
  /** A kind's cache is complete, or its first list has failed. */
  loaded?(kind: WatchedKind): void;
  /** A kind is no longer watched as it was. That says nothing of whether its objects exist. */
  dropped?(kind: WatchedKind): void;
  /** Some reference may now resolve differently. */
  catalogChanged?(): void;
}

/** Only a `synced` kind's cache shows what exists. In any other state, the kind is not known to be empty. */
export type KindStatus =
  | { readonly state: 'synced'; readonly kind: WatchedKind }
  | { readonly state: 'loading' | 'failing' | 'unexplored' | 'unserved'; readonly reason: string };

/** The parts of a term that `WatchedKinds` needs. */
export interface KindsContext {
  readonly watch: (view: IndexedView, signal: AbortSignal) => Cache<KubeObject>;
  readonly reportHealth: (
    check: () => readonly string[],
    options?: { readonly isContained?: boolean },
  ) => void;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  readonly isDryRun: boolean;
}

/** One controller's watches on kinds that are found at run time. They come and go with discovery. */
export class WatchedKinds {
  readonly #watched = new Map<string, WatchedKind>();
  /** By signature. */
  readonly #closers = new Map<string, () => void>();
  readonly #announcers = new WeakMap<WatchedKind, Listener<KubeObject>>();
  #listener?: KindsListener;
  /** What a callback about kinds has thrown since the last discovery. */
  #thrown?: string;
  #lastCatalog?: Catalog;
  #logged: readonly string[] = [];

  /** @internal */
  constructor(
    private readonly context: KindsContext,
    private readonly loop: DiscoveryLoop,
    private readonly spec: KindsSpec,
  ) {}

  /** @internal */
  static async start(
    context: KindsContext,
    loop: DiscoveryLoop,
    spec: KindsSpec,
  ): Promise<WatchedKinds> {
    const kinds = new WatchedKinds(context, loop, spec);
    const update = (): void => {
      kinds.#thrown = undefined;
      kinds.#contain(() => {
        kinds.#update();
        kinds.#report();
      });
    };
    context.reportHealth(() => [
      ...(kinds.#thrown === undefined ? [] : [`a callback about kinds threw: ${kinds.#thrown}`]),
      ...kinds.#discoveryFailure(),
    ]);
    // One dead aggregated API costs only its own kinds, and another copy of us would fare no better.
    context.reportHealth(
      () => [
        ...kinds.#unexplored(),
        // The manager itself reports a cache that has failed, but not one whose list hangs.
        ...kinds.#all().flatMap(({ cache, problem }) => (cache.failure ? [] : (problem ?? []))),
      ],
      { isContained: true },
    );
    await loop.start();
    update();
    loop.onRound(update, context.signal);
    const loaded = Promise.all(kinds.#all().map((kind) => kind.loaded));
    // A dry run that ends when nothing is left to do must have seen every kind by then.
    await (context.isDryRun ? loaded : finishesWithin(context.clock, WARM_UP_MS, loaded));
    return kinds;
  }

  get catalog(): Catalog {
    return this.loop.catalog;
  }

  /** By resource id. */
  get watched(): ReadonlyMap<string, WatchedKind> {
    return this.#watched;
  }

  /** Whether some kind's first list is on its way. */
  get isLoading(): boolean {
    return this.#all().some((kind) => kind.isLoading);
  }

  /** Brings the watches in line with a discovery that begins after this call. */
  rediscover(): Promise<void> {
    return this.loop.rediscover();
  }

  /** Starts to watch a resource such as `jobs.batch`, if it is now wanted, and says how it stands. */
  ensure(id: string): KindStatus {
    if (!this.#watched.has(id)) {
      const resource = this.catalog.watchable.find((one) => one.id === id);
      if (resource && this.spec.wants(resource)) this.#open(resource);
    }
    const kind = this.#watched.get(id);
    if (kind?.problem) return { state: 'failing', reason: kind.problem };
    if (kind?.cache.isSynced) return { state: 'synced', kind };
    if (kind) return { state: 'loading', reason: `the first list of ${id} is on its way` };
    const group = id.includes('.') ? id.slice(id.indexOf('.') + 1) : '';
    const [reason] = this.#discoveryProblems((other) => other === group);
    if (reason !== undefined) return { state: 'unexplored', reason };
    return { state: 'unserved', reason: `the server has no ${id} that can be watched for this` };
  }

  /** Announces every change from now on. Resolves when it has also announced every cached object. */
  async follow(listener: KindsListener): Promise<void> {
    this.#listener = listener;
    await Promise.all(this.#all().map((kind) => this.#follow(kind)));
  }

  /** Announces each cached object of a kind again, as an add. */
  announce(kind: WatchedKind): Promise<void> {
    const { cache, signal } = kind;
    const announcer = this.#announcers.get(kind);
    return forEachSliced(cache.list(), ({ metadata }) => {
      const object = signal.aborted ? undefined : cache.get(metadata);
      if (object) announcer?.(object, undefined);
    });
  }

  #all(): WatchedKind[] {
    return [...this.#watched.values()];
  }

  /** Every controller hears of a discovery in turn, so one that throws must not keep it from the next. */
  #contain(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#thrown = messageOf(error);
      this.context.logger.error({ error: this.#thrown }, 'A callback about kinds threw');
    }
  }

  #update(): void {
    const { catalog } = this;
    const wanted = catalog.watchable.filter(this.spec.wants);
    const signatures = new Set(wanted.map(signatureOf));
    for (const [signature, close] of this.#closers) if (!signatures.has(signature)) close();
    for (const resource of wanted) if (!this.#watched.has(resource.id)) this.#open(resource);
    if (this.#lastCatalog?.agreesWith(catalog) === false) this.#listener?.catalogChanged?.();
    this.#lastCatalog = catalog;
  }

  #open(resource: DiscoveredResource): void {
    const { watch, clock, logger, signal } = this.context;
    const view = this.spec.viewOf?.(resource) ?? resource.select();
    const signature = signatureOf(resource);
    const fields = { resource: resource.id, version: resource.version };
    const stop = childOf(signal);
    const kind = new WatchedKind(view, watch(view, stop.signal), stop.signal, clock);
    this.#watched.set(resource.id, kind);
    this.#closers.set(signature, () => {
      this.#closers.delete(signature);
      this.#watched.delete(resource.id);
      stop.abort();
      this.#listener?.dropped?.(kind);
      logger.debug(fields, 'Dropped a kind');
    });
    void this.#follow(kind);
    logger.debug(fields, 'Watching a kind');
  }

  async #follow(kind: WatchedKind): Promise<void> {
    const listener = this.#listener;
    if (!listener) return;
    const { view, cache } = kind;
    const changed: Listener<KubeObject> = (current, previous) => {
      listener.changed(view, current, previous);
    };
    const canGuard = cache instanceof ControllerCache || cache instanceof MultiNamespaceCache;
    const announcer = canGuard ? cache.guarded(changed) : changed;
    this.#announcers.set(kind, announcer);
    // Not `cache.follow`, which says nothing of an object deleted before its turn to be announced.
    // By then the controller may have relied on it.
    cache.onChange(announcer, { keepsNothing: true });
    const tell = (): void => {
      if (!kind.signal.aborted) this.#contain(() => listener.loaded?.(kind));
    };
    void kind.loaded.then(() => {
      tell();
      if (!kind.cache.isSynced) void kind.cache.synced.then(tell);
    });
    await this.announce(kind);
  }

  #discoveryProblems(isOfGroup?: KindsSpec['needsGroup']): string[] {
    return [...this.#discoveryFailure(), ...this.#unexplored(isOfGroup)];
  }

  #discoveryFailure(): string[] {
    const { failure } = this.loop;
    return failure === undefined ? [] : [`cannot discover kinds: ${failure}`];
  }

  #unexplored(isOfGroup = this.spec.needsGroup ?? (() => true)): string[] {
    return this.catalog.unexplored
      .filter((apiVersion) => isOfGroup(groupOf(apiVersion)))
      .map((api) => `cannot discover the kinds of ${api}: mend or delete its APIService`);
  }

  #report(): void {
    if (this.context.signal.aborted) return;
    const failing = this.#all().flatMap(({ problem }) => problem ?? []);
    const problems = [...this.#discoveryProblems(), ...failing];
    if (problems.length > 0) this.spec.onProblems?.(problems);
    // One line, since after an outage every kind has the same problem for a moment.
    const problem = problems.filter((one) => !this.#logged.includes(one)).join('; ');
    if (problem)
      this.context.logger.warn({ problem }, this.spec.warning ?? 'Some kinds cannot be watched');
    this.#logged = problems;
  }
}
