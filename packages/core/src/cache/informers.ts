import type { KubeObject } from '../api/model.js';
import { covers, union } from '../api/shape.js';
import { isMetadataOnly } from '../codec/negotiation.js';
import { onAbort } from '../time/signals.js';
import type { IndexedView } from './cache.js';
import { DeferredFields } from './deferred-fields.js';
import { Informer, type InformerContext } from './informer.js';
import { narrowed, scopeId } from './scope.js';

/** A view, and the controller that reads it. */
export interface Watcher<T extends KubeObject = KubeObject> {
  readonly controller: string;
  readonly view: IndexedView<T>;
}

export interface InformersContext extends InformerContext {
  /** The only namespaces to watch. Default: all. */
  readonly namespaces?: readonly string[];
}

interface Borrowed {
  readonly stop: AbortController;
  users: number;
}

/** The informers of one process: one for each resource and scope, holding every field that anyone selected. */
export class Informers {
  /** Those declared in advance, which run even on a standby. */
  readonly standing: readonly Informer[];
  readonly #borrowed = new Map<Informer, Borrowed>();
  /** Each with the controller that wants them. */
  readonly #deferred = new Map<DeferredFields, string>();

  constructor(
    declared: readonly Watcher[],
    private readonly context: InformersContext,
  ) {
    const watchers = declared.flatMap(({ controller, view }) =>
      this.confined(view).map((part) => ({ controller, view: part })),
    );
    const all = merged(watchers);
    // Deferred fields take a second list.
    const canDefer = ({ view }: Watcher): boolean =>
      !context.listsOnce && watchers.some((other) => other.view.id === view.neededOnlyWith);
    const first = merged(watchers.filter((watcher) => !canDefer(watcher)));
    this.standing = [...all].map(([id, view]) => {
      // A cache of whole objects also keeps their nulls, which a part of it would not.
      const firstShape = view.shape.fields && first.get(id)?.shape;
      return new Informer(view, context, firstShape);
    });
    for (const { controller, view } of watchers.filter(canDefer)) {
      const informer = this.#standingFor(view);
      const causes = this.standing.filter((one) => one.view.id === view.neededOnlyWith);
      if (informer) this.#deferred.set(new DeferredFields(informer, view, causes), controller);
    }
    for (const { controller, view } of watchers) this.#standingFor(view)?.declare(controller, view);
  }

  get all(): Informer[] {
    return [...this.standing, ...this.#borrowed.keys()];
  }

  /** Why no kind at all can be listed, if the server refuses every one that it serves. */
  get refusal(): string | undefined {
    const served = this.standing.filter(({ isUnserved }) => !isUnserved);
    return served.every(({ isRefused }) => isRefused) ? served[0]?.failure : undefined;
  }

  async run(signal: AbortSignal): Promise<void> {
    const decisions = [...this.#deferred.keys()].map(
      (one) => [one.informer, one.decided()] as const,
    );
    await Promise.all(
      this.standing.map(async (informer) => {
        for (const [waiting, decided] of decisions) if (waiting === informer) await decided;
        await informer.run(signal);
      }),
    );
  }

  /** The fields that a controller has declared with `neededOnlyWith`. */
  deferredFor(controller: string): DeferredFields[] {
    return [...this.#deferred].flatMap(([fields, owner]) => (owner === controller ? fields : []));
  }

  /** The views that stand for `view`: one for each of our namespaces, unless it has its own or its kind has none. */
  confined<T extends KubeObject>(view: IndexedView<T>): IndexedView<T>[] {
    const { namespaces } = this.context;
    if (!namespaces || !view.namespaced || view.scope?.namespace) return [view];
    return [...new Set(namespaces)].map((namespace) => narrowed(view, { namespace }));
  }

  /** An informer that has the fields of `view`, which runs at least until `signal` aborts. */
  open<T extends KubeObject>(watcher: Watcher<T>, signal: AbortSignal): Informer<T> {
    const informer = this.#standingFor(watcher.view) ?? this.#borrow(watcher, signal);
    return informer as unknown as Informer<T>;
  }

  #standingFor(view: IndexedView): Informer | undefined {
    return this.standing.find((one) => serves(one.view, view, isMetadataOnly(view)));
  }

  #borrow(watcher: Watcher, signal: AbortSignal): Informer {
    const [informer, loan] =
      [...this.#borrowed].find(([one]) => serves(one.view, watcher.view, false)) ??
      this.#start(watcher);
    loan.users++;
    onAbort(signal, () => {
      if (--loan.users > 0) return;
      this.#borrowed.delete(informer);
      loan.stop.abort();
    });
    return informer;
  }

  #start({ controller, view }: Watcher): [Informer, Borrowed] {
    const informer = new Informer(view, this.context);
    informer.declare(controller, view);
    const loan = { stop: new AbortController(), users: 0 };
    this.#borrowed.set(informer, loan);
    // A turn later, so that its first list also answers a `refresh` from whoever opened it.
    queueMicrotask(() => void informer.run(loan.stop.signal));
    return [informer, loan];
  }
}

export function versionedId(view: IndexedView): string {
  return `${view.id}/${view.version}${scopeId(view)}`;
}

/** One view for each resource and scope, with the fields of them all. */
function merged(watchers: readonly Watcher[]): Map<string, IndexedView> {
  const views = new Map<string, IndexedView>();
  for (const { view } of watchers) {
    const known = views.get(versionedId(view)) ?? view;
    views.set(versionedId(view), { ...view, shape: union(known.shape, view.shape) });
  }
  return views;
}

function serves(held: IndexedView, wanted: IndexedView, anyVersion: boolean): boolean {
  if (scopeId(held) !== scopeId(wanted)) return false;
  const sameVersion = anyVersion || held.version === wanted.version;
  return held.id === wanted.id && sameVersion && covers(held.shape, wanted.shape);
}
