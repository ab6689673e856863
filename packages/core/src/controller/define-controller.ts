import { keyOf, parseKey } from '../api/keys.js';
import type { KubeObject } from '../api/model.js';
import {
  indexed,
  type Cache,
  type IndexedView,
  type Listener,
  type Lookup,
} from '../cache/cache.js';
import { defineCustomController, type Controller, type ControllerIdentity } from './controller.js';
import type { Options, ValuesOf } from './options.js';
import { allow } from './permissions.js';
import { isPolled, Poller } from './polled.js';
import type { ObjectContext, ObjectTerm, Relations } from './reconcile-context.js';
import type { Outcome, Pass, Queue, QueueSpec } from './queue.js';
import type { Relation } from './relations.js';
import type { Term, Watches } from './term.js';
import { on, type Trigger, type TriggerRule } from './triggers.js';

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- the default of each part is "none"
type None = {};
type TriggerRules<Caches> = {
  readonly [K in keyof Caches]?: Caches[K] extends Cache<infer T> ? TriggerRule<T> : never;
};

/** What `defineController` takes. */
export interface ControllerSpec<
  T extends KubeObject,
  R extends Relations<T>,
  W extends Watches,
  O extends Options,
  State,
  Memory,
>
  extends ControllerIdentity<O>, Pick<QueueSpec, 'maxBackoffMs' | 'isEager' | 'startsOnSchedule'> {
  /** The kind to reconcile, and the fields of it that are read. */
  readonly for: IndexedView<T>;
  /** Objects that come with it. A change to one wakes it. */
  readonly related?: R;
  /** Further caches, which wake nothing unless `triggers` says so. */
  readonly watches?: W;
  /** The `name` label of its work-queue metrics. Default: `name`. */
  readonly queueName?: string;
  /** Whether an update of the object calls for a reconcile. Default: every one does. */
  readonly wakeOn?: (current: T, previous: T) => boolean;
  /** Reconciles each object once in this period even if nothing changes. Objects are spread evenly over it. */
  readonly resyncMs?: number | ((options: ValuesOf<O>) => number);
  /** Groups objects whose requests may hang together, so that they hold up no others. Default: the namespace. */
  readonly laneOf?: (object: T) => string;
  /** Runs at the start of each term. What it returns is `state` in every reconcile of that term. */
  readonly setup?: (term: ObjectTerm<T, R, W, O>, queue: Queue) => State | Promise<State>;
  /** Makes the `memory` of one object, which lasts as long as its uid and the term do. */
  readonly memory?: () => Memory;
  /**
   * Rules by the name of a cache. Without `keys`, an object of `primary` wakes itself, one of a
   * relation its parents, and one of `watches` every object of `primary`.
   */
  readonly triggers?: (
    term: ObjectTerm<T, R, W, O> & { readonly state: State },
  ) => TriggerRules<ObjectTerm<T, R, W, O>['caches']>;
  /** Makes the cluster match one object. It is not called for one that is gone. */
  readonly reconcile: (
    object: T,
    context: ObjectContext<T, R, W, O, State, Memory>,
  ) => Promise<Outcome> | Outcome;
  /**
   * Called with the last version of an object that has gone, never beside a reconcile of its name,
   * and again if it throws. Only this term's deletions are seen: clean-up that must happen needs a finalizer.
   */
  readonly onGone?: (
    object: T,
    context: Pass & ObjectTerm<T, R, W, O> & { readonly state: State },
  ) => Promise<void> | void;
}

/** A spec with its types forgotten, for the code that runs any. */
type AnySpec = ControllerSpec<
  KubeObject,
  Relations<KubeObject>,
  Watches,
  Options,
  unknown,
  unknown
>;
type AnyTerm = Parameters<NonNullable<AnySpec['setup']>>[0];

/** A controller that reconciles the objects of one kind, one key at a time, from the current state. */
export function defineController<
  T extends KubeObject,
  R extends Relations<T> = None,
  W extends Watches = None,
  O extends Options = None,
  State = undefined,
  Memory = undefined,
>(spec: ControllerSpec<T, R, W, O, State, Memory>): Controller<O> {
  const all = Object.entries<Relation<T, KubeObject>>(spec.related ?? {});
  const relations = all.filter(([, relation]) => !isPolled(relation));
  const reads = all.flatMap(([, one]) => (isPolled(one) ? [allow(one.view, 'get')] : []));
  const watches = {
    ...spec.watches,
    ...Object.fromEntries(relations.map(([name, { view }]) => [name, view])),
    primary: indexed(spec.for, ...relations.flatMap(([, { parentIndexes }]) => parentIndexes)),
  };
  return defineCustomController<Watches, O>({
    ...spec,
    watches,
    permissions: [...(spec.permissions ?? []), ...reads],
    start: (term) => start(spec as unknown as AnySpec, term as Term as AnyTerm),
  });
}

async function start(spec: AnySpec, term: AnyTerm): Promise<void> {
  const { primary } = term.caches;
  const { resyncMs, laneOf, onGone } = spec;
  const relations = Object.entries<Relation<KubeObject, KubeObject>>(spec.related ?? {});
  const pollers = relations.flatMap(([name, one]) =>
    isPolled(one) ? [[name, new Poller(one)] as const] : [],
  );
  const memories = new Map<string, unknown>();
  const mistaken = new Set<string>();
  /** The objects that `onGone` has yet to hear of, by key. */
  const gone = new Map<string, KubeObject[]>();

  function reconcile(key: string, pass: Pass): Promise<Outcome> | Outcome {
    const object = primary.get(parseKey(key));
    if (!object) return undefined;
    const { uid } = object.metadata;
    if (spec.memory && !memories.has(uid)) memories.set(uid, spec.memory());
    if (pollers.length === 0) return reconcileObject(key, object, pass);
    const reads = pollers.map(
      async ([name, poller]) => [name, await poller.read(object, pass.api)] as const,
    );
    return Promise.all(reads).then((read) => reconcileObject(key, object, pass, new Map(read)));
  }

  /** @param read What stands in for the cache of each polled relation. */
  function reconcileObject(
    key: string,
    object: KubeObject,
    pass: Pass,
    read?: ReadonlyMap<string, Lookup<KubeObject>>,
  ): Promise<Outcome> | Outcome {
    const { uid } = object.metadata;
    const found = relations.map(([name, relation]): [string, KubeObject[]] => {
      const objects = relation.of(
        object,
        (read?.get(name) ?? term.caches[name]) as Lookup<KubeObject>,
      );
      const mistake = objects.length === 0 && !mistaken.has(name) && relation.mistakeIn?.(object);
      if (mistake) {
        mistaken.add(name);
        term.logger.warn({ relation: name, key, mistake }, 'A relation cannot find anything');
      }
      return [name, objects];
    });
    return spec.reconcile(object, {
      ...term,
      ...pass,
      // A new object of the same name has not waited.
      hasWaited: (name, durationMs) => pass.hasWaited(`${uid} ${name}`, durationMs),
      related: Object.fromEntries(found),
      state,
      memory: memories.get(uid),
    });
  }

  /** A hook that keeps failing does not hold up a new object of the same name. */
  async function reportGone(key: string, objects: KubeObject[], pass: Pass): Promise<void> {
    try {
      for (let object = objects[0]; object; objects.shift(), object = objects[0]) {
        await onGone?.(object, { ...term, ...pass, state });
      }
      gone.delete(key);
    } finally {
      const outcome = await reconcile(key, pass);
      if (outcome?.requeueAfterMs !== undefined) pass.requeueAfter(outcome.requeueAfterMs);
    }
  }

  const queue = term.queue({
    name: spec.queueName ?? spec.name,
    for: spec.for,
    isGone: (key) => !primary.get(parseKey(key)),
    workers: (term.options as { workers?: number }).workers,
    maxBackoffMs: spec.maxBackoffMs,
    isEager: spec.isEager,
    startsOnSchedule: spec.startsOnSchedule,
    resyncMs: typeof resyncMs === 'function' ? resyncMs(term.options) : resyncMs,
    laneOf:
      laneOf &&
      ((key) => {
        const object = primary.get(parseKey(key));
        return object ? laneOf(object) : key;
      }),
    reconcile(key, pass) {
      const objects = gone.get(key);
      return objects ? reportGone(key, objects, pass) : reconcile(key, pass);
    },
  });
  const state = await spec.setup?.(term, queue);
  for (const [, poller] of pollers) void poller.run(term, primary, queue);

  const noteGone: Listener<KubeObject> = (current, previous) => {
    if (current || !previous) return;
    memories.delete(previous.metadata.uid);
    if (!onGone) return;
    const key = keyOf(previous.metadata);
    const objects = gone.get(key) ?? [];
    objects.push(previous);
    gone.set(key, objects);
    queue.add(key);
  };
  if (spec.memory ?? onGone) primary.onChange(noteGone);
  await Promise.all(triggersOf(spec, term, state).map(({ attach }) => attach(queue)));
}

function triggersOf(spec: AnySpec, term: AnyTerm, state: unknown): Trigger[] {
  const { primary } = term.caches;
  const { wakeOn, related = {} } = spec;
  const rules = spec.triggers?.({ ...term, state }) ?? {};
  return Object.entries<Cache<KubeObject>>(term.caches).flatMap(([name, cache]) => {
    const rule = rules[name] as TriggerRule<KubeObject> | undefined;
    if (name === 'primary') {
      const when = (current?: KubeObject, previous?: KubeObject): boolean =>
        !current || !previous || wakeOn?.(current, previous) !== false;
      return on(cache, { when, ...rule });
    }
    const relation = related[name];
    if (!relation && !rule) return [];
    const keys = (object: KubeObject): string[] =>
      relation
        ? relation.parentsOf(object, primary, spec.for).map(keyOf)
        : primary.list().map(({ metadata }) => keyOf(metadata));
    return on(cache, { keys, atStart: false, onlyWith: primary, ...rule });
  });
}
