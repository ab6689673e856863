import {
  defineResource,
  keyOf,
  resolveKind,
  type DiscoveredResource,
  type Index,
  type KubeObject,
  type ObjectName,
  type OwnerReference,
} from '@kcm/core';
import { Graph } from './graph.js';

export const WAITING = { deletionTimestamp: 'now', finalizers: ['foregroundDeletion'] };

export function served(
  kind: string,
  {
    group = 'example.com',
    version = 'v1',
    namespaced = true,
    plural = `${kind.toLowerCase()}s`,
  } = {},
  verbs = ['get', 'list', 'watch', 'delete'],
): DiscoveredResource {
  const resource = defineResource({ group, version, kind, plural, namespaced });
  return { ...resource, verbs, subresources: [], shortNames: [] };
}

export const Things = served('Thing');

/** An object whose uid is its name. */
export function thing(name: string, metadata: Partial<KubeObject['metadata']> = {}): KubeObject {
  return { metadata: { name, uid: name, namespace: 'here', resourceVersion: '1', ...metadata } };
}

export function refTo(name: string, more: Partial<OwnerReference> = {}): OwnerReference {
  return { apiVersion: Things.apiVersion, kind: Things.kind, name, uid: name, ...more };
}

/** A cache that its test fills. */
export class FakeCache {
  readonly #objects = new Map<string, KubeObject>();
  readonly #indexes = new Map<Index<KubeObject>, Map<string, Set<KubeObject>>>();

  get size() {
    return this.#objects.size;
  }

  get(at: ObjectName) {
    return this.#objects.get(keyOf(at));
  }

  list() {
    return [...this.#objects.values()];
  }

  by(index: Index<KubeObject>, value: string) {
    return [...(this.#buckets(index).get(value) ?? [])];
  }

  count(index: Index<KubeObject>, value: string) {
    return this.#buckets(index).get(value)?.size ?? 0;
  }

  /** Stores or removes an object, and returns the one that was there. */
  put(at: ObjectName, object: KubeObject | undefined) {
    const previous = this.get(at);
    for (const [index, buckets] of this.#indexes) {
      if (previous) for (const value of index(previous)) buckets.get(value)?.delete(previous);
      if (object) file(buckets, index, object);
    }
    if (object) this.#objects.set(keyOf(at), object);
    else this.#objects.delete(keyOf(at));
    return previous;
  }

  #buckets(index: Index<KubeObject>) {
    const known = this.#indexes.get(index);
    if (known) return known;
    const buckets = new Map<string, Set<KubeObject>>();
    for (const object of this.#objects.values()) file(buckets, index, object);
    this.#indexes.set(index, buckets);
    return buckets;
  }
}

function file(buckets: Map<string, Set<KubeObject>>, index: Index<KubeObject>, object: KubeObject) {
  for (const value of index(object)) {
    buckets.set(value, (buckets.get(value) ?? new Set<KubeObject>()).add(object));
  }
}

const resources = [Things];
export const catalog = { resourceOf: (owner: OwnerReference) => resolveKind({ resources }, owner) };

export function graphOf(objects: readonly KubeObject[]): Graph {
  const cache = new FakeCache();
  for (const object of objects) cache.put(object.metadata, object);
  return new Graph({ catalog, watched: new Map([[Things.id, { view: Things, cache }]]) });
}
