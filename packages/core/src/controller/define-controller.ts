import { keyOf, parseKey } from '../api/keys.js';
import type { KubeObject } from '../api/model.js';
import type { ObjectOf } from '../api/resource.js';
import { indexed, type Cache, type IndexedView } from '../cache/cache.js';
import { forEachSliced } from '../time/time-slice.js';
import { defineCustomController, type Controller, type ControllerIdentity } from './controller.js';
import type { Options } from './options.js';
import type { Outcome, Pass, Queue, QueueSpec } from './reconciler.js';
import type { Relation } from './relations.js';
import type { Term, Watches } from './term.js';

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- the default of each part is "none"
type None = {};
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a Relation is invariant in what it relates
type Relations<T> = Readonly<Record<string, Relation<T, any>>>;
type ViewsOf<R extends Relations<never>> = { readonly [K in keyof R]: R[K]['view'] };
type RelatedOf<R extends Relations<never>> = {
  readonly [K in keyof R]: readonly ObjectOf<R[K]['view']>[];
};

/** The term, with caches of the controller's own kind (`primary`), its relations and its other watches. */
type ObjectTerm<
  T extends KubeObject,
  R extends Relations<T>,
  W extends Watches,
  O extends Options,
> = Term<W & ViewsOf<R> & { readonly primary: IndexedView<T> }, O>;

export interface ControllerSpec<
  T extends KubeObject,
  R extends Relations<T>,
  W extends Watches,
  O extends Options,
  State,
  Memory,
>
  extends ControllerIdentity<O>, Pick<QueueSpec, 'maxBackoffMs' | 'isEager'> {
  /** The kind to reconcile, and the fields of it that are read. */
  readonly for: IndexedView<T>;
  /** Objects that come with it. A change to one wakes it. */
  readonly related?: R;
  /** Further caches, which wake nothing unless `setup` says so. */
  readonly watches?: W;
  /** The `name` label of its work-queue metrics. Default: `name`. An option named `workers` sets their number. */
  readonly queueName?: string;
  /** Whether an update of the object calls for a reconcile. Default: every one does. */
  readonly wakeOn?: (current: T, previous: T) => boolean;
  /** Runs at the start of each term. What it returns is `state` in every reconcile of that term. */
  readonly setup?: (term: ObjectTerm<T, R, W, O>, queue: Queue) => State | Promise<State>;
  /** Makes the `memory` of one object, which lasts as long as its uid and the term do. */
  readonly memory?: () => Memory;
  /** Makes the cluster match one object. It is not called for one that is gone. */
  readonly reconcile: (
    object: T,
    context: Pass &
      ObjectTerm<T, R, W, O> & {
        readonly related: RelatedOf<R>;
        readonly state: State;
        readonly memory: Memory;
      },
  ) => Promise<Outcome> | Outcome;
}

/** A controller that reconciles the objects of one kind, one key at a time, from the current state. */
export function defineController<
  T extends KubeObject,
  R extends Relations<T> = None,
  W extends Watches = None,
  O extends Options = None,
  State = undefined,
  Memory = undefined,
>(spec: ControllerSpec<T, R, W, O, State, Memory>): Controller<O> {
  const relations = Object.entries<Relation<T, KubeObject>>(spec.related ?? {});
  const watches = {
    ...spec.watches,
    ...Object.fromEntries(relations.map(([name, { view }]) => [name, view])),
    primary: indexed(spec.for, ...relations.flatMap(([, { parentIndexes }]) => parentIndexes)),
  };

  async function start(plainTerm: Term<Watches, O>): Promise<void> {
    const term = plainTerm as unknown as ObjectTerm<T, R, W, O>;
    const primary = plainTerm.caches.primary as unknown as Cache<T>;
    const links = relations.map(([name, relation]) => ({
      name,
      relation,
      cache: plainTerm.caches[name] as Cache<KubeObject>,
    }));
    const memories = new Map<string, Memory>();
    const { workers } = term.options as { workers?: number };

    const queue = term.queue({
      name: spec.queueName ?? spec.name,
      for: spec.for,
      workers,
      maxBackoffMs: spec.maxBackoffMs,
      isEager: spec.isEager,
      reconcile(key, pass) {
        const object = primary.get(parseKey(key));
        if (!object) return undefined;
        const { uid } = object.metadata;
        if (spec.memory && !memories.has(uid)) memories.set(uid, spec.memory());
        const found = links.map(({ name, relation, cache }) => [name, relation.of(object, cache)]);
        const related = Object.fromEntries(found) as RelatedOf<R>;
        return spec.reconcile(object, {
          ...term,
          ...pass,
          related,
          state,
          memory: memories.get(uid) as Memory,
        });
      },
    });
    const state = (await spec.setup?.(term, queue)) as State;

    primary.onChange((current, previous) => {
      if (previous && !current) memories.delete(previous.metadata.uid);
      if (current && previous && spec.wakeOn?.(current, previous) === false) return;
      const object = current ?? previous;
      if (object) queue.add(keyOf(object.metadata));
    });
    for (const { relation, cache } of links) {
      cache.onChange((...versions) => {
        for (const object of versions) {
          if (object)
            for (const parent of relation.parentsOf(object, primary, spec.for))
              queue.add(keyOf(parent));
        }
      });
    }
    await forEachSliced(primary.list(), ({ metadata }) => {
      queue.add(keyOf(metadata), true);
    });
  }

  return defineCustomController<Watches, O>({ ...spec, watches, start });
}
