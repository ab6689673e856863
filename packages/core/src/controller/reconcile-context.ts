import type { KubeObject } from '../api/model.js';
import type { ObjectOf, View } from '../api/resource.js';
import type { IndexedView } from '../cache/cache.js';
import type { Options } from './options.js';
import type { Pass } from './queue.js';
import type { Relation } from './relations.js';
import type { Term, Watches } from './term.js';

/** The `related` of a controller for objects of type `T`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a Relation is invariant in what it relates
export type Relations<T> = Readonly<Record<string, Relation<T, any>>>;
type ViewsOf<R extends Relations<never>> = { readonly [K in keyof R]: R[K]['view'] };
/** A polled relation has no cache. */
type Uncached<R> = {
  readonly [K in keyof R as R[K] extends { periodMs: number } ? K : never]: never;
};
type RelatedOf<R extends Relations<never>> = {
  readonly [K in keyof R]: readonly ObjectOf<R[K]['view']>[];
};

/** The term, with caches of the controller's own kind (`primary`), its relations and its other watches. */
export type ObjectTerm<
  T extends KubeObject,
  R extends Relations<never>,
  W extends Watches,
  O extends Options,
> = Term<W & ViewsOf<R> & { readonly primary: IndexedView<T> }, O> & {
  readonly caches: Uncached<R>;
};

/** What `defineController` gives a reconcile. `ReconcileContext` is the easier way to spell it. */
export type ObjectContext<
  T extends KubeObject,
  R extends Relations<never>,
  W extends Watches,
  O extends Options,
  State,
  Memory,
> = Pass &
  ObjectTerm<T, R, W, O> & {
    readonly related: RelatedOf<R>;
    readonly state: State;
    readonly memory: Memory;
  };

/** The types of what a controller declares, and of what its `setup` and `memory` return. */
export interface ContextParts {
  readonly for: View;
  readonly related?: Relations<never>;
  readonly watches?: Watches;
  readonly options?: Options;
  readonly state?: unknown;
  readonly memory?: unknown;
}

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- the default of each part is "none"
type None = {};
type Part<P, Name extends string, Bound> =
  P extends Record<Name, infer Given extends Bound> ? Given : None;

/**
 * The second argument of a `reconcile` that is written apart from its `defineController`:
 * `ReconcileContext<{ for: typeof Jobs; related: typeof related; memory: Memory }>`.
 */
export type ReconcileContext<P extends ContextParts> = ObjectContext<
  ObjectOf<P['for']>,
  Part<P, 'related', Relations<never>>,
  Part<P, 'watches', Watches>,
  Part<P, 'options', Options>,
  P['state'],
  P['memory']
>;
