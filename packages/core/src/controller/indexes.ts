import type { KubeObject } from '../api/model.js';
import { controllerOf } from '../api/owners.js';
import { matchesSelector, type Labels } from '../api/selector.js';
import { shapeOf } from '../api/shape.js';
import { NOWHERE, type Index, type Lookup } from '../cache/cache.js';
import type { ShapedIndex } from '../cache/store.js';

/** A selector is filed under this many of its pairs, and the rest are checked on what that finds. */
const MOST_PAIRS_FILED = 8;

function shared<T>(paths: string[], index: Index<T>): ShapedIndex<T> {
  return Object.assign(index, { reads: shapeOf(paths) });
}

/** Files an object under the uid of its controlling owner. */
export const byController: Index<KubeObject> = shared(['metadata.ownerReferences'], (object) => {
  const uid = controllerOf(object)?.uid;
  return uid === undefined ? NOWHERE : [uid];
});

/** Files a pod under the name of its node. */
export const byNode: Index<{ readonly spec?: { readonly nodeName?: string } }> = shared(
  ['spec.nodeName'],
  ({ spec }) => (spec?.nodeName ? [spec.nodeName] : NOWHERE),
);

/** An object of a view that selects `metadata.labels`. */
export interface Labelled extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly labels?: Labels };
}

/** Files an object under its namespace, and under each of its labels there. Search it with `withLabels`. */
export const byLabel: Index<Labelled> = shared(
  ['metadata.labels'],
  ({ metadata: { namespace = '', labels } }) => [
    namespace,
    ...pairsOf(labels).map((pair) => namespace + pair),
  ],
);

/** Like `byLabel`, as if no object had a namespace. */
export const byLabelAnywhere: Index<Labelled> = shared(['metadata.labels'], ({ metadata }) => [
  '',
  ...pairsOf(metadata.labels),
]);

export const orphansByLabel: Index<Labelled> = shared(
  ['metadata.labels', 'metadata.ownerReferences'],
  (object) => (controllerOf(object) ? NOWHERE : byLabel(object)),
);

/** The objects in a namespace that have all of `labels`, at the cost of the rarest one. */
export function withLabels<T extends Labelled>(
  cache: Lookup<T>,
  namespace: string | undefined,
  labels: Labels | undefined,
  index = byLabel,
): T[] {
  const rarest = pairsOf(labels)
    .map((pair) => (namespace ?? '') + pair)
    .reduce((a, b) => (cache.count(index, b) < cache.count(index, a) ? b : a), namespace ?? '');
  const wanted = Object.entries(labels ?? {});
  return cache
    .by(index, rarest)
    .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value));
}

/** Finds the objects whose selectors match some labels, however many selectors there are and whatever they have in common. */
export class SelectorIndex<T extends KubeObject> {
  readonly index: Index<T>;
  readonly #pairsRequiredBy: (object: T) => Labels | undefined;

  /** @param pairsRequiredBy What an object's selector requires, or `undefined` if it selects nothing. */
  constructor(pairsRequiredBy: (object: T) => Labels | undefined) {
    this.#pairsRequiredBy = pairsRequiredBy;
    this.index = (object) => {
      const required = pairsRequiredBy(object);
      return required ? selectorPaths(object.metadata.namespace, required) : NOWHERE;
    };
  }

  /** The objects of `cache` that select `object`. */
  selecting<S extends T>(cache: Lookup<S>, { metadata: { namespace, labels } }: Labelled): S[] {
    return onSelectorPaths(cache, this.index, namespace, labels).filter((candidate) =>
      matchesSelector({ matchLabels: this.#pairsRequiredBy(candidate) }, labels),
    );
  }
}

/** A selector is a path through its sorted pairs. It is filed under each step, and under the end. */
export function selectorPaths(
  namespace: string | undefined,
  required: Labels | undefined,
): string[] {
  let path = namespace ?? '';
  const pairs = pairsOf(required).slice(0, MOST_PAIRS_FILED);
  return [path, ...pairs.map((pair) => (path += pair)), `${path} .`];
}

/** The objects whose selectors may match `labels`. It walks only the paths that those can follow. */
export function onSelectorPaths<T>(
  cache: Lookup<T>,
  index: Index<T>,
  namespace: string | undefined,
  labels: Labels | undefined,
): T[] {
  const pairs = pairsOf(labels);
  const found: T[] = [];
  const walk = (path: string, from: number): void => {
    if (cache.count(index, path) === 0) return;
    for (const object of cache.by(index, `${path} .`)) found.push(object);
    for (let i = from; i < pairs.length; i++) walk(path + (pairs[i] as string), i + 1);
  };
  walk(namespace ?? '', 0);
  return found;
}

/** No label can hold a space or an equals sign. */
function pairsOf(labels: Labels = {}): string[] {
  const pairs = [];
  for (const key of Object.keys(labels)) pairs.push(` ${key}=${labels[key] as string}`);
  return pairs.sort();
}
