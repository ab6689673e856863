import type { KubeObject, ObjectName } from '../api/model.js';
import { abortable } from '../time/signals.js';
import type { Cache, Index, IndexedView, Listener } from './cache.js';
import type { Informer } from './informer.js';

/** What one controller sees of a shared informer, until `signal` aborts. */
export class Window<T extends KubeObject> implements Cache<T> {
  readonly synced: Promise<void>;
  #isSynced = false;

  constructor(
    private readonly informer: Informer<T>,
    private readonly view: IndexedView<T>,
    private readonly signal: AbortSignal,
    proven: Promise<void>,
  ) {
    this.synced = proven.then(async () => {
      // An informer that was already running lacks the indexes of a view that came later.
      for (const index of view.indexes ?? []) await informer.store.build(index as Index<T>);
      this.#isSynced = true;
    });
  }

  get isSynced(): boolean {
    return this.#isSynced;
  }

  get failure(): string | undefined {
    return this.informer.failure;
  }

  get size(): number {
    return this.informer.store.size;
  }

  get(at: ObjectName): T | undefined {
    return this.informer.store.get(at);
  }

  list(namespace?: string): T[] {
    return this.informer.store.list(namespace);
  }

  by(index: Index<T>, value: string): T[] {
    return this.informer.store.by(index, value);
  }

  count(index: Index<T>, value: string): number {
    return this.informer.store.count(index, value);
  }

  onChange(listener: Listener<T>): void {
    void this.informer.audience.join(this.view.shape, listener, this.signal, []);
  }

  follow(listener: Listener<T>): Promise<void> {
    return this.informer.audience.join(this.view.shape, listener, this.signal, this.informer.store);
  }

  refresh(): Promise<void> {
    return abortable(this.informer.refresh(), this.signal);
  }

  reach(resourceVersion: string, patienceMs?: number): Promise<void> {
    return abortable(this.informer.reach(resourceVersion, patienceMs), this.signal);
  }
}
