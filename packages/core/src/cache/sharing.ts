import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../api/model.js';
import { deepEqual, isRecord } from '../api/values.js';

const MOST_VALUES = 10_000;
const MOST_CHARACTERS = 2 ** 20;
const VALUES_PER_OBJECT = 4;
const SPARE_VALUES = 100;
const UNIQUE_FIELDS = new Set(['name', 'uid', 'resourceVersion', 'podIP', 'podIPs']);

/**
 * Makes equal values one value. An object takes what it has in common with its last version from
 * that, and other fields such as `metadata.labels` from a recent sibling.
 */
export class Sharing {
  readonly #recent = new LRUCache<string, object | string>({
    maxSize: MOST_CHARACTERS,
    sizeCalculation: (_value, key) =>
      Math.max(key.length, Math.ceil(MOST_CHARACTERS / MOST_VALUES)),
  });

  /** Edits `fresh`, which nothing else may hold yet. Returns `previous` if the two are equal. */
  share<T extends KubeObject>(fresh: T, previous: T | undefined): T {
    return this.#shareFields(fresh, previous, (section, before) =>
      this.#shareFields(section, before, (value, last, name) => {
        if (deepEqual(value, last)) return last;
        return UNIQUE_FIELDS.has(name) ? value : this.#intern(value);
      }),
    ) as T;
  }

  /** Most values come once, and would otherwise be held long after their objects have gone. */
  fitTo(objectCount: number): void {
    const most = SPARE_VALUES + VALUES_PER_OBJECT * objectCount;
    while (this.#recent.size > most) this.#recent.pop();
  }

  #shareFields(
    fresh: unknown,
    previous: unknown,
    shareField: (value: unknown, last: unknown, name: string) => unknown,
  ): unknown {
    if (!isRecord(fresh)) return deepEqual(fresh, previous) ? previous : fresh;
    const before = isRecord(previous) ? previous : undefined;
    const names = Object.keys(fresh);
    let same = before !== undefined && names.length === Object.keys(before).length;
    for (const name of names) {
      const last = before && Object.hasOwn(before, name) ? before[name] : undefined;
      fresh[name] = shareField(fresh[name], last, name);
      same &&= fresh[name] === last;
    }
    return same ? before : fresh;
  }

  #intern(value: unknown): unknown {
    if (value === null || (typeof value !== 'object' && typeof value !== 'string')) return value;
    const key = keyFor(value);
    if (key === undefined) return value;
    const known = this.#recent.get(key);
    if (known === undefined) this.#recent.set(key, value);
    return known ?? value;
  }
}

/** A value with a bigint, or too deep for the stack, is rare enough not to be shared. */
function keyFor(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}
