import type { KubeObject, ObjectName } from '../api/model.js';
import { agree, hasIncidentals } from '../api/shape.js';
import { abortable, onAbort } from '../time/signals.js';
import type { Cache, Index, IndexedView, Listener, ListenerOptions } from './cache.js';
import type { Informer } from './informer.js';
import type { Projector } from './projector.js';
import { withoutVersion } from './subscribers.js';

/** What one controller sees of a shared informer, until `signal` aborts. */
export class ControllerCache<T extends KubeObject> implements Cache<T> {
  readonly synced: Promise<void>;
  readonly #projector: Projector<T>;
  #isSynced = false;

  constructor(
    private readonly controller: string,
    private readonly informer: Informer<T>,
    private readonly view: IndexedView<T>,
    private readonly signal: AbortSignal,
    proven: Promise<void>,
  ) {
    this.#projector = informer.projectorFor(controller, view.shape);
    this.synced = proven.then(async () => {
      // An informer that was already running lacks the indexes of a view that came later.
      for (const index of view.indexes ?? []) {
        await informer.store.build(this.#projector.index(index as Index<T>));
      }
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
    const stored = this.informer.store.get(at);
    return stored && this.#projector.read(stored);
  }

  list(namespace?: string): T[] {
    return this.informer.store.list(namespace).map(this.#projector.read);
  }

  by(index: Index<T>, value: string): T[] {
    return this.informer.store.by(this.#projector.index(index), value).map(this.#projector.read);
  }

  count(index: Index<T>, value: string): number {
    const { store } = this.informer;
    return store.size === 0 ? 0 : store.count(this.#projector.index(index), value);
  }

  onChange(listener: Listener<T>, options?: ListenerOptions): void {
    void this.#subscribe(listener, [], options);
  }

  follow(listener: Listener<T>, options?: ListenerOptions): Promise<void> {
    return this.#subscribe(listener, this.informer.store, options);
  }

  refresh(): Promise<void> {
    return abortable(this.informer.refresh(), this.signal);
  }

  reach(resourceVersion: string, patienceMs?: number): Promise<void> {
    return abortable(this.informer.reach(resourceVersion, patienceMs), this.signal);
  }

  /** The same listener, but what it throws costs only that object, and is logged, counted and shown in health. */
  guarded(listener: Listener<T>): Listener<T> {
    const errors = this.informer.callbackErrors;
    const callback = { controller: this.controller, kind: 'listener' } as const;
    onAbort(this.signal, () => {
      errors.retire(callback);
    });
    return (current, previous) => {
      const object = (current ?? previous) as T;
      try {
        listener(current, previous);
        errors.passed(callback, object);
      } catch (error) {
        errors.threw(callback, object, error);
      }
    };
  }

  #subscribe(
    listener: Listener<T>,
    present: Iterable<T>,
    options?: ListenerOptions,
  ): Promise<void> {
    const read = options?.keepsNothing ? this.#projector.peek : this.#projector.read;
    const content = withoutVersion(this.view.shape);
    // A field that is kept only beside another may be there for another controller's sake, and so may a null.
    const mayDifferForOthers = hasIncidentals(content) || !this.informer.view.shape.fields;
    const guarded = this.guarded(listener);
    const projected: Listener<T> = (stored, storedBefore) => {
      const current = stored && read(stored);
      const previous = storedBefore && read(storedBefore);
      if (mayDifferForOthers && current !== stored && previous && agree(content, current, previous))
        return;
      guarded(current, previous);
    };
    const { subscribers } = this.informer;
    return subscribers.add(this.view.shape, projected, this.signal, present, options?.onlyWith);
  }
}
