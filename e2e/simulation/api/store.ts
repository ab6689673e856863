import type { ObjectMeta, Resource } from '@kcm/core';

type Mutable<T> = { -readonly [K in keyof T]: T[K] };
export type Fields = Record<string, unknown>;

/** An object of any kind. It is never changed once it is stored. */
export interface ApiObject {
  apiVersion: string;
  kind: string;
  metadata: Mutable<ObjectMeta>;
  spec?: Fields;
  status?: Fields;
}

/** One write. For a removal, `object` is the last state, at the removal's version. */
export interface Revision {
  readonly version: number;
  readonly resource: Resource;
  readonly before?: ApiObject;
  readonly after?: ApiObject;
  readonly object: ApiObject;
}

/** What etcd is to the apiserver: objects by key, and one ordered history of all writes. */
export class Store {
  readonly #history: Revision[] = [];
  readonly #objects = new Map<string, Map<string, ApiObject>>();
  readonly #listeners = new Set<(revision: Revision) => void>();
  /** A watch cannot begin before this version. */
  compactedAt = 0;

  /** It begins at 1, since 0 means "any" in a request. */
  get version(): number {
    return this.#history.length + 1;
  }

  get(resource: Resource, namespace: string | undefined, name: string): ApiObject | undefined {
    return this.#objects.get(resource.id)?.get(keyOf({ namespace, name }));
  }

  /** In the order of their keys. */
  list(resource: Resource, namespace?: string): ApiObject[] {
    return [...(this.#objects.get(resource.id) ?? [])]
      .filter(([, { metadata }]) => !namespace || metadata.namespace === namespace)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, object]) => object);
  }

  put(resource: Resource, object: ApiObject): ApiObject {
    const objects = this.#objects.get(resource.id) ?? new Map<string, ApiObject>();
    const key = keyOf(object.metadata);
    const [before, after] = [objects.get(key), this.#stamped(object)];
    this.#objects.set(resource.id, objects.set(key, after));
    this.#record({ resource, before, after, object: after });
    return after;
  }

  remove(resource: Resource, before: ApiObject): void {
    this.#objects.get(resource.id)?.delete(keyOf(before.metadata));
    this.#record({ resource, before, object: this.#stamped(before) });
  }

  since(version: number): Revision[] {
    return this.#history.slice(version - 1);
  }

  /** Calls `listener` with each write after `version`, past and future, until the result is called. */
  follow(version: number, listener: (revision: Revision) => void): () => void {
    this.since(version).forEach(listener);
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  compact(): void {
    this.compactedAt = this.version;
  }

  #stamped(object: ApiObject): ApiObject {
    return { ...object, metadata: { ...object.metadata, resourceVersion: `${this.version + 1}` } };
  }

  #record(change: Omit<Revision, 'version'>): void {
    const revision = { ...change, version: this.version + 1 };
    this.#history.push(revision);
    for (const listener of this.#listeners) listener(revision);
  }
}

function keyOf({ namespace = '', name }: { namespace?: string; name: string }): string {
  return `${namespace}/${name}`;
}
