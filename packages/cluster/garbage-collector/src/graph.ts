import {
  keyOf,
  parseKey,
  type Catalog,
  type Index,
  type KubeObject,
  type Lookup,
  type ObjectName,
  type OwnerReference,
  type View,
} from '@kcm/core';
import { isWaiting, referencesOf } from './decision.js';

/** An object, and the resource that it belongs to. */
export interface Vertex {
  readonly view: View;
  readonly object: KubeObject;
}

export interface GraphSource {
  readonly catalog: Pick<Catalog, 'resourceOf'>;
  /** By resource id. */
  readonly watched: ReadonlyMap<
    string,
    { readonly view: View; readonly cache: Lookup<KubeObject> }
  >;
}

export const byOwner: Index<KubeObject> = (object) => referencesOf(object).map(({ uid }) => uid);

/** It costs an entry for each object, so it is left to be built for the kinds that come to need it. */
const byUid: Index<KubeObject> = ({ metadata }) => [metadata.uid];

/** Such as `replicasets.apps/default/web`. */
export function keyAt({ id }: View, at: ObjectName): string {
  return `${id}/${keyOf(at)}`;
}

export function keyOfVertex({ view, object }: Vertex): string {
  return keyAt(view, object.metadata);
}

/** A reference has no namespace: a namespaced owner is in that of its dependent. */
export function placeOf(
  resource: View,
  dependent: KubeObject,
  { name }: OwnerReference,
): ObjectName {
  return { namespace: resource.namespaced ? dependent.metadata.namespace : undefined, name };
}

/** Who owns whom, as far as the caches know. It is a way to read them, and holds nothing itself. */
export class Graph {
  constructor(private readonly source: GraphSource) {}

  get(key: string): Vertex | undefined {
    const slash = key.indexOf('/');
    return this.#at(key.slice(0, slash), parseKey(key.slice(slash + 1)));
  }

  *all(): Iterable<Vertex> {
    for (const { view, cache } of this.source.watched.values()) {
      for (const object of cache.list()) yield { view, object };
    }
  }

  /** The owner, if it is cached under the kind, name and uid that the reference gives. */
  ownerOf(dependent: KubeObject, reference: OwnerReference): Vertex | undefined {
    const resource = this.source.catalog.resourceOf(reference);
    const owner = resource && this.#at(resource.id, placeOf(resource, dependent, reference));
    return owner?.object.metadata.uid === reference.uid ? owner : undefined;
  }

  /** Whether the cache shows that this owner keeps its dependent. */
  hasLiveOwner(dependent: KubeObject, reference: OwnerReference): boolean {
    const owner = this.ownerOf(dependent, reference);
    return owner !== undefined && !isWaiting(owner.object);
  }

  /** Whether every owner keeps it, so that there is nothing to ask the server. */
  allOwnersLive(dependent: KubeObject): boolean {
    return referencesOf(dependent).every((reference) => this.hasLiveOwner(dependent, reference));
  }

  /** Whether the owner exists in a namespace other than its dependent's. */
  isElsewhere(dependent: KubeObject, reference: OwnerReference): boolean {
    const resource = this.source.catalog.resourceOf(reference);
    const cache = resource?.namespaced ? this.source.watched.get(resource.id)?.cache : undefined;
    const [owner] = cache?.by(byUid, reference.uid) ?? [];
    return owner !== undefined && owner.metadata.namespace !== dependent.metadata.namespace;
  }

  isWatched(view: View): boolean {
    return this.source.watched.get(view.id)?.view === view;
  }

  dependentsOf(uid: string): Vertex[] {
    const found: Vertex[] = [];
    for (const { view, cache } of this.source.watched.values()) {
      for (const object of cache.by(byOwner, uid)) found.push({ view, object });
    }
    return found;
  }

  countDependents(uid: string): number {
    let count = 0;
    for (const { cache } of this.source.watched.values()) count += cache.count(byOwner, uid);
    return count;
  }

  /** The owners whose foreground deletion this object holds up. */
  blockedBy(dependent: KubeObject): Vertex[] {
    return referencesOf(dependent).flatMap((reference) => {
      const owner = reference.blockOwnerDeletion && this.ownerOf(dependent, reference);
      return owner && isWaiting(owner.object) ? [owner] : [];
    });
  }

  /** The dependents that a waiting owner has to outlive. In a cycle, it outlives none that wait for it. */
  blockersOf(owner: KubeObject): Vertex[] {
    const { uid } = owner.metadata;
    const blockers = this.dependentsOf(uid).filter(({ object }) =>
      referencesOf(object).some(
        (one) => one.uid === uid && one.blockOwnerDeletion && this.ownerOf(object, one),
      ),
    );
    if (!blockers.every(({ object }) => isWaiting(object))) return blockers;
    const waitingForOwner = new Set([owner]);
    // A Set's iterator also visits what is added meanwhile, so a long chain needs no stack.
    for (const object of blockers.length > 0 ? waitingForOwner : []) {
      for (const blocked of this.blockedBy(object)) waitingForOwner.add(blocked.object);
    }
    return blockers.filter(({ object }) => !waitingForOwner.has(object));
  }

  #at(id: string, at: ObjectName): Vertex | undefined {
    const kind = this.source.watched.get(id);
    const object = kind?.cache.get(at);
    return kind && object && { view: kind.view, object };
  }
}
