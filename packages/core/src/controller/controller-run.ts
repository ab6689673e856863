import { keyOf } from '../api/keys.js';
import type { KubeObject, ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { Cache, IndexedView } from '../cache/cache.js';
import { ControllerCache } from '../cache/controller-cache.js';
import type { DeferredFields } from '../cache/deferred-fields.js';
import type { Informer } from '../cache/informer.js';
import type { Informers } from '../cache/informers.js';
import { MultiNamespaceCache } from '../cache/multi-namespace-cache.js';
import { mayHold } from '../cache/scope.js';
import { DiscoveryCache } from '../client/discovery-cache.js';
import { Reader, type ClientPolicy } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import type { DiscoveryLoop } from '../kinds/discovery-loop.js';
import { WatchedKinds } from '../kinds/watched-kinds.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Clock } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import { abortable, childOf, onAbort } from '../time/signals.js';
import { Applications } from './applications.js';
import type { Controller } from './controller.js';
import { Creator } from './creator.js';
import type { OutboxContext } from './event-outbox.js';
import { EventWriter, noEvents } from './event-recorder.js';
import type { DebugPage, Explanation, KeyedExplanation, Problem } from './explanation.js';
import type { HeadStart } from './head-start.js';
import type { Inquiry } from './inquiry.js';
import type { MutatingWebhooks } from './mutating-webhooks.js';
import { permits } from './permissions.js';
import type { PlannedWrite } from './planned-write.js';
import { Reconciler, type ReconcilerContext } from './reconciler.js';
import type { Term } from './term.js';
import { terminatingNamespaces } from './terminating-namespaces.js';
import { refuseIfOnUnknown } from './unknown-objects.js';

const STUCK_MS = 300_000;

/** What the controllers of one term share. */
export interface TermContext extends Pick<Term, 'certificateAuthority'> {
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly informers: Informers;
  readonly sharedReader: Reader;
  readonly headStart: HeadStart;
  readonly webhooks: MutatingWebhooks;
  readonly discoveryLoop: DiscoveryLoop;
  /** Resolves when an informer is known to be no older than this term. */
  readonly prove: (informer: Informer) => Promise<void>;
  readonly policy: Pick<ClientPolicy, 'fence' | 'writeWindow' | 'timeoutMs' | 'fieldManager'>;
  readonly dryRun?: (write: PlannedWrite) => void;
  readonly reconcileMetrics?: boolean;
  readonly onOwnEvent?: OutboxContext['onOwnEvent'];
  /** If set, a key is reconciled only when it is asked about. */
  readonly inquiry?: Inquiry;
}

/** One controller during one term of leadership. */
export class ControllerRun {
  readonly #context: ReconcilerContext;
  readonly #informers = new Set<{ readonly informer: Informer }>();
  readonly #reconcilers: Reconciler[] = [];
  readonly #checks: Parameters<Term['reportHealth']>[] = [];
  readonly #answers: Parameters<Term['onExplain']>[0][] = [];
  readonly #pages = new Map<string, Parameters<Term['serveDebug']>[1]>();
  /** The triggers that are still queueing what was there at the start. */
  readonly #attaching: Promise<void>[] = [];
  /** The informers of its declared watches, until they have synced. It goes on without one that it opens itself. */
  #awaited: readonly Informer[] = [];
  #started = false;
  #isWorking = false;

  constructor(
    readonly controller: Controller,
    rest: Rest,
    private readonly shared: TermContext,
  ) {
    const { name, permissions, fieldManager = shared.policy.fieldManager } = controller;
    const authorize: ClientPolicy['authorize'] = (verb, target) => {
      if (permits(permissions, verb, target)) return;
      throw new Error(`${name} has not declared the permission to ${verb} ${target.plural}`);
    };
    this.#context = {
      ...shared,
      controller: name,
      rest,
      logger: shared.logger.child({ controller: name }),
      policy: { ...shared.policy, signal: shared.signal, authorize, fieldManager },
      creator: new Creator(shared.webhooks),
      applications: new Applications((view, at) => this.#informersFor(view, at)),
      isNamespaceTerminating: terminatingNamespaces(shared.informers),
      refuseIfOnUnknown: (plan) => {
        refuseIfOnUnknown(plan, this.#informers);
      },
      informersFor: (view, at) => this.#informersFor(view, at),
      cached: (view, at) =>
        this.#informersFor(view, at).flatMap(({ store }) => store.get(at) ?? [])[0],
    };
  }

  get isStarted(): boolean {
    return this.#started;
  }

  get informers(): Informer[] {
    return [...this.#informers].map(({ informer }) => informer);
  }

  /** The kinds that keep it from starting, since the server does not serve them. */
  get unserved(): View[] {
    const views = this.#awaited.flatMap(({ isUnserved, view }) => (isUnserved ? [view] : []));
    // A kind has an informer for each scope.
    return [...new Map(views.map((view) => [view.id, view])).values()];
  }

  /** Whether it has nothing to do, delayed keys aside. */
  get isIdle(): boolean {
    if (!this.#started) return this.unserved.length > 0;
    return this.#reconcilers.every(({ workers }) => workers.queue.isIdle);
  }

  /** Waits for its caches, starts it, and sets its workers going. */
  async start(): Promise<void> {
    const { signal } = this.shared;
    const caches = Object.entries(this.controller.watches).map(
      ([name, view]) => [name, this.#watch(view)] as const,
    );
    this.#awaited = this.informers;
    await abortable(Promise.all(caches.map(([, cache]) => cache.synced)), signal);
    this.#awaited = [];
    const deferred = this.shared.informers.deferredFor(this.controller.name);
    const stored = (fields: DeferredFields[]): Promise<unknown> =>
      abortable(Promise.all(fields.map((one) => one.stored)), signal);
    await stored(deferred.filter(({ isNeeded }) => isNeeded));
    await this.controller.start(this.#term(Object.fromEntries(caches)));
    await Promise.all(this.#attaching);
    this.#started = true;
    const work = (): void => {
      this.#isWorking = true;
      for (const { workers } of this.#reconcilers) workers.start();
    };
    if (deferred.length === 0) work();
    else stored(deferred).then(work, () => undefined);
  }

  /** After the term's signal: resolves when no write is in flight. */
  async drain(): Promise<void> {
    await Promise.all(this.#reconcilers.map(({ workers }) => workers.drain()));
  }

  problems(): Problem[] {
    const source = this.controller.name;
    const stuck = this.#reconcilers.flatMap((reconciler) => reconciler.silentFor(STUCK_MS));
    return [
      ...this.unserved.map((view) => ({
        source,
        message: `waits until the server serves ${view.id} at ${view.version}`,
        restartHelps: false,
        isContained: true,
      })),
      ...this.#checks.flatMap(([check, options]) =>
        check().map((message) => ({ source, message, restartHelps: false, ...options })),
      ),
      ...stuck.map((key) => ({
        source,
        message: `stuck on ${key} for over ${formatDuration(STUCK_MS)}`,
        restartHelps: true,
      })),
    ];
  }

  explain(resource: View, at: ObjectName): Explanation[] {
    const own = this.#reconcilers.filter(({ spec }) => spec.for?.id === resource.id);
    return [
      ...own.map((reconciler) => reconciler.explain(keyOf(at))),
      ...this.#answers.flatMap((answer) => answer(resource, at)),
    ];
  }

  explainAll(): KeyedExplanation[] {
    return this.#reconcilers.flatMap((reconciler) => reconciler.explainAll());
  }

  async debug(page: string, query: URLSearchParams): Promise<DebugPage | undefined> {
    return this.#pages.get(page)?.(query);
  }

  #term(caches: Term['caches']): Term {
    const { signal, clock, logger, metrics, rest, policy, dryRun } = this.#context;
    const component = dryRun ? false : this.controller.eventSource;
    const reader = new Reader(rest, policy);
    const unsent = this.shared.inquiry?.events ?? noEvents;
    const term: Term = {
      caches,
      options: this.controller.values,
      signal,
      clock,
      logger,
      metrics,
      reader,
      events: component ? new EventWriter({ ...this.#context, component }) : unsent,
      discovery: new DiscoveryCache(() => reader.discover(), clock),
      isDryRun: dryRun !== undefined,
      certificateAuthority: this.shared.certificateAuthority,
      queue: (spec) => {
        const { workers = this.controller.workers } = spec;
        const reconciler = new Reconciler({ ...spec, workers }, this.#context);
        this.#reconcilers.push(reconciler);
        for (const { attach } of spec.triggers ?? []) this.#attaching.push(attach(reconciler));
        if (this.#isWorking) reconciler.workers.start();
        return reconciler;
      },
      watch: (view, until) => this.#watch(view, until),
      watchKinds: (spec) => WatchedKinds.start(term, this.shared.discoveryLoop, spec),
      reportHealth: (check, options) => this.#checks.push([check, options]),
      onExplain: (answer) => this.#answers.push(answer),
      serveDebug: (page, render) => this.#pages.set(page, render),
    };
    return term;
  }

  #watch<T extends KubeObject>(view: IndexedView<T>, until?: AbortSignal): Cache<T> {
    const parts = this.shared.informers
      .confined(view)
      .map((part) => [part.scope?.namespace, this.#open(part, until)] as const);
    return parts.length === 1 && parts[0] ? parts[0][1] : new MultiNamespaceCache(new Map(parts));
  }

  #open<T extends KubeObject>(view: IndexedView<T>, until?: AbortSignal): ControllerCache<T> {
    const controller = this.controller.name;
    const life = childOf(this.shared.signal);
    const informer = this.shared.informers.open({ controller, view }, life.signal);
    const use = { informer: informer as unknown as Informer };
    this.#informers.add(use);
    const unlink = onAbort(until, () => {
      life.abort(until?.reason);
    });
    onAbort(life.signal, () => {
      unlink();
      // At the end of the term it stays, for the writes that are still in flight.
      if (!this.shared.signal.aborted) this.#informers.delete(use);
    });
    const proven = this.shared.prove(use.informer);
    const complete = view.neededOnlyWith ? proven : informer.widen(view.shape).then(() => proven);
    return new ControllerCache(controller, informer, view, life.signal, complete);
  }

  #informersFor({ id }: View, at: ObjectName): Informer[] {
    const found: Informer[] = [];
    for (const { informer } of this.#informers) {
      const { view } = informer;
      if (view.id === id && mayHold(view, at) && !found.includes(informer)) found.push(informer);
    }
    return found;
  }
}
