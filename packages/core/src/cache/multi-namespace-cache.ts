import type { KubeObject, ObjectName } from '../api/model.js';
import type { Cache, Index, Listener, ListenerOptions } from './cache.js';
import type { ControllerCache } from './controller-cache.js';

/** The caches of one kind in several namespaces, read as one. A watch can cover one namespace or all. */
export class MultiNamespaceCache<T extends KubeObject> implements Cache<T> {
  readonly synced: Promise<void>;
  readonly #parts: readonly ControllerCache<T>[];

  constructor(private readonly byNamespace: ReadonlyMap<string | undefined, ControllerCache<T>>) {
    this.#parts = [...byNamespace.values()];
    this.synced = this.#inEach((part) => part.synced);
  }

  get isSynced(): boolean {
    return this.#parts.every(({ isSynced }) => isSynced);
  }

  get failure(): string | undefined {
    return this.#parts.find(({ failure }) => failure !== undefined)?.failure;
  }

  get size(): number {
    return this.#parts.reduce((sum, { size }) => sum + size, 0);
  }

  get(at: ObjectName): T | undefined {
    return this.byNamespace.get(at.namespace)?.get(at);
  }

  list(namespace?: string): T[] {
    return this.#parts.flatMap((part) => part.list(namespace));
  }

  by(index: Index<T>, value: string): T[] {
    return this.#parts.flatMap((part) => part.by(index, value));
  }

  count(index: Index<T>, value: string): number {
    return this.#parts.reduce((sum, part) => sum + part.count(index, value), 0);
  }

  onChange(listener: Listener<T>, options?: ListenerOptions): void {
    for (const part of this.#parts) part.onChange(listener, options);
  }

  follow(listener: Listener<T>, options?: ListenerOptions): Promise<void> {
    return this.#inEach((part) => part.follow(listener, options));
  }

  refresh(): Promise<void> {
    return this.#inEach((part) => part.refresh());
  }

  reach(resourceVersion: string, patienceMs?: number): Promise<void> {
    return this.#inEach((part) => part.reach(resourceVersion, patienceMs));
  }

  /** As `ControllerCache.guarded`. */
  guarded(listener: Listener<T>): Listener<T> {
    const guards = new Map([...this.byNamespace].map(([at, part]) => [at, part.guarded(listener)]));
    return (current, previous) => {
      guards.get((current ?? previous)?.metadata.namespace)?.(current, previous);
    };
  }

  async #inEach(step: (part: ControllerCache<T>) => Promise<void>): Promise<void> {
    await Promise.all(this.#parts.map(step));
  }
}
