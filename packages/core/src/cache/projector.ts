import type { KubeObject } from '../api/model.js';
import { restriction } from '../api/restriction.js';
import { covers, EVERYTHING, project, type Shape } from '../api/shape.js';
import { deepFreeze, forEachContainer, isRecord } from '../api/values.js';
import { NOWHERE, type Index } from './cache.js';
import type { CallbackErrors } from './callback-errors.js';
import type { ShapedIndex } from './store.js';
import { withoutVersion } from './subscribers.js';

export interface ProjectorOptions {
  readonly controller: string;
  /** What the informer keeps. */
  readonly held: Shape;
  /** What the controller selected. */
  readonly wanted: Shape;
  readonly errors: CallbackErrors;
  readonly freeze?: boolean;
}

/** Shows one controller the objects of a shared informer as they would be if it ran alone. */
export class Projector<T extends KubeObject> {
  /** Absent when the informer holds just what the controller selected. */
  readonly #restrict?: (stored: T) => T;
  /** Whoever still holds a copy reads the same one again. The others cost no memory. */
  readonly #copies = new WeakMap<T, WeakRef<T>>();
  readonly #indexes = new WeakMap<Index<T>, Index<T>>();
  /** The last two copies made. A change has two versions, which each index and listener asks for in turn. */
  #newer?: { readonly stored: T; readonly copy: T };
  #older?: { readonly stored: T; readonly copy: T };

  constructor(private readonly options: ProjectorOptions) {
    const { held, wanted } = options;
    if (covers(wanted, held)) return;
    const restrict = restriction(held, wanted, held.fields ? undefined : asSelected);
    this.#restrict = restrict as (stored: T) => T;
  }

  readonly read = (stored: T): T => {
    if (!this.#restrict) return stored;
    let copy = this.#copies.get(stored)?.deref();
    if (copy) return copy;
    this.#copies.set(stored, new WeakRef((copy = this.peek(stored))));
    return copy;
  };

  /** Like `read` and far cheaper, for a caller that does not need the same copy again. */
  readonly peek = (stored: T): T => {
    if (!this.#restrict) return stored;
    if (this.#newer?.stored === stored) return this.#newer.copy;
    if (this.#older?.stored === stored) return this.#older.copy;
    const copy = this.#restrict(stored);
    if (this.options.freeze) deepFreeze(copy);
    this.#older = this.#newer;
    this.#newer = { stored, copy };
    return copy;
  };

  /** The function that the store files by. An object that `index` throws on is filed nowhere. */
  index(index: Index<T>): Index<T> {
    let known = this.#indexes.get(index);
    if (!known) {
      const { reads } = index as Partial<ShapedIndex<T>>;
      // Only core's say what they read. They cannot throw, and views that have those fields share them.
      known = reads && covers(this.options.wanted, reads) ? index : this.#guarded(index);
      this.#indexes.set(index, known);
    }
    return known;
  }

  #guarded(index: Index<T>): ShapedIndex<T> {
    const { controller, errors, wanted } = this.options;
    const callback = { controller, kind: 'index' } as const;
    const guarded: Index<T> = (stored) => {
      try {
        const values = index(this.peek(stored));
        if (!isList(values)) throw new TypeError('an index must return a list of strings');
        errors.passed(callback, stored);
        return values;
      } catch (error) {
        errors.threw(callback, stored, error);
        return NOWHERE;
      }
    };
    return Object.assign(guarded, { reads: withoutVersion(wanted) });
  }
}

function isList(value: unknown): boolean {
  return Array.isArray(value);
}

/** A whole object keeps the nulls and exact integers that a PUT needs, and a projection has neither. */
function asSelected(value: unknown): unknown {
  if (typeof value !== 'object') return shallowCopy(value);
  const odd: unknown[] = [];
  forEachContainer(value, (container) => {
    for (const key in container) {
      if (container[key] === null || typeof container[key] === 'bigint') odd.push(key);
    }
  });
  if (odd.length === 0) return value;
  const copy = shallowCopy(value);
  forEachContainer(copy, (container) => {
    for (const key in container) container[key] = shallowCopy(container[key]);
  });
  return project(EVERYTHING, copy);
}

function shallowCopy(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  return isRecord(value) ? { ...value } : Array.isArray(value) ? value.slice() : value;
}
