import type { KubeObject } from '../api/model.js';
import { controllerOf } from '../api/owners.js';
import type { Labels } from '../api/selector.js';
import type { Index, Lookup } from '../cache/cache.js';

const NOWHERE: readonly string[] = [];

/** Files an object under the uid of its controlling owner. */
export const byController: Index<KubeObject> = (object) => {
  const uid = controllerOf(object)?.uid;
  return uid === undefined ? NOWHERE : [uid];
};

/** Files a pod under the name of its node. */
export const byNode: Index<{ readonly spec?: { readonly nodeName?: string } }> = ({ spec }) =>
  spec?.nodeName ? [spec.nodeName] : NOWHERE;

export interface Labelled extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly labels?: Labels };
}

/** Files an object under its namespace, and under each of its labels there. Search it with `withLabels`. */
export const byLabel: Index<Labelled> = ({ metadata: { namespace = '', labels } }) => [
  namespace,
  ...pairsOf(labels).map((pair) => namespace + pair),
];

export const orphansByLabel: Index<Labelled> = (object) =>
  controllerOf(object) ? NOWHERE : byLabel(object);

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

/**
 * Finds the objects whose selectors match some labels, however many selectors there are and
 * whatever they have in common. A selector is a path through its sorted pairs, and a search walks
 * only the paths that the labels can follow.
 */
export class SelectorIndex<T extends KubeObject> {
  readonly index: Index<T>;

  /** @param pairsRequiredBy What an object's selector requires, or `undefined` if it selects nothing. */
  constructor(pairsRequiredBy: (object: T) => Labels | undefined) {
    this.index = (object) => {
      const required = pairsRequiredBy(object);
      if (!required) return NOWHERE;
      let path = object.metadata.namespace ?? '';
      return [path, ...pairsOf(required).map((pair) => (path += pair)), `${path} .`];
    };
  }

  /** The objects of `cache` that select `object`. */
  selecting<S extends T>(
    cache: Lookup<S>,
    { metadata: { namespace = '', labels } }: Labelled,
  ): S[] {
    const pairs = pairsOf(labels);
    const walk = (path: string, from: number): S[] =>
      cache.count(this.index, path) === 0
        ? []
        : [
            ...cache.by(this.index, `${path} .`),
            ...pairs.slice(from).flatMap((pair, i) => walk(path + pair, from + i + 1)),
          ];
    return walk(namespace, 0);
  }
}

/** No label can hold a space or an equals sign. */
function pairsOf(labels: Labels = {}): string[] {
  return Object.entries(labels)
    .map(([key, value]) => ` ${key}=${value}`)
    .sort();
}
