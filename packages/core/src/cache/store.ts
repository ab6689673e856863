import type { KubeObject, ObjectName } from '../api/model.js';
import type { Shape } from '../api/shape.js';
import { forEachSliced } from '../time/time-slice.js';
import { NOWHERE, type Index, type Lookup } from './cache.js';
import type { Difference } from './difference.js';

/** An index that depends on nothing but what it `reads`, so that other changes need not be filed. */
export type ShapedIndex<T> = Index<T> & { readonly reads: Shape };

/** Indexes point here, so that a new version of an object need not be filed again. */
interface Slot<T> {
  object: T;
  /** A bit for each index that has it nowhere, which then need not be asked again where it was. */
  unfiled: number;
}

/** Most values have one object, and a Set for each would cost more than the object. */
type Buckets<T> = Map<string, Slot<T> | Set<Slot<T>>>;

/** The first 30 indexes have a bit, since a larger number would take memory of its own. */
function nextBit(bit: number): number {
  return (bit << 1) & (2 ** 30 - 1);
}

/** Objects by namespace and name, and by any indexes. */
export class Store<T extends KubeObject> implements Lookup<T> {
  readonly #namespaces = new Map<string, Map<string, Slot<T>>>();
  readonly #indexes = new Map<Index<T>, Buckets<T>>();
  readonly #unfinished = new Map<Index<T>, Generator<void>>();
  #size = 0;

  constructor(indexes: Iterable<Index<T>> = []) {
    for (const index of indexes) this.#indexes.set(index, new Map());
  }

  get size(): number {
    return this.#size;
  }

  get indexes(): Iterable<Index<T>> {
    return this.#indexes.keys();
  }

  get({ namespace = '', name }: ObjectName): T | undefined {
    return this.#namespaces.get(namespace)?.get(name)?.object;
  }

  list(namespace?: string): T[] {
    if (namespace === undefined) return [...this];
    return objectsIn(this.#namespaces.get(namespace)?.values() ?? []);
  }

  by(index: Index<T>, value: string): T[] {
    const bucket = this.#bucketsOf(index).get(value);
    return bucket instanceof Set ? objectsIn(bucket) : bucket ? [bucket.object] : [];
  }

  count(index: Index<T>, value: string): number {
    const bucket = this.#bucketsOf(index).get(value);
    return bucket instanceof Set ? bucket.size : bucket ? 1 : 0;
  }

  *[Symbol.iterator](): Iterator<T> {
    for (const names of this.#namespaces.values())
      for (const slot of names.values()) yield slot.object;
  }

  /** @param change How it differs from the stored version, if that is known. */
  set(object: T, change?: Difference): void {
    const { namespace = '', name } = object.metadata;
    let names = this.#namespaces.get(namespace);
    if (!names) this.#namespaces.set(namespace, (names = new Map<string, Slot<T>>()));
    const known = names.get(name);
    const slot = known ?? { object, unfiled: 0 };
    if (!known) {
      names.set(name, slot);
      this.#size++;
    }
    let bit = 1;
    for (const [index, buckets] of this.#indexes) {
      const { reads } = index as Partial<ShapedIndex<T>>;
      // A change that is no news to a listener must still be filed, or the old entry could never be found again.
      if (!known || !reads || !change || change.mayTouch(reads)) {
        const before = !known || slot.unfiled & bit ? NOWHERE : index(slot.object);
        const now = index(object);
        move(buckets, slot, before, now);
        slot.unfiled = now.length === 0 ? slot.unfiled | bit : slot.unfiled & ~bit;
      }
      bit = nextBit(bit);
    }
    slot.object = object;
  }

  delete({ namespace = '', name }: ObjectName): void {
    const names = this.#namespaces.get(namespace);
    const slot = names?.get(name);
    if (!names || !slot) return;
    names.delete(name);
    this.#size--;
    if (names.size === 0) this.#namespaces.delete(namespace);
    let bit = 1;
    for (const [index, buckets] of this.#indexes) {
      if (!(slot.unfiled & bit)) move(buckets, slot, index(slot.object), NOWHERE);
      bit = nextBit(bit);
    }
  }

  /** Builds an index in slices. Using it before this resolves finishes it at once. */
  async build(index: Index<T>): Promise<void> {
    if (this.#indexes.has(index)) return;
    await forEachSliced(this.#begin(index), () => undefined);
    this.#unfinished.delete(index);
  }

  #bucketsOf(index: Index<T>): Buckets<T> {
    const steps = this.#indexes.has(index) ? this.#unfinished.get(index) : this.#begin(index);
    if (steps) {
      while (!steps.next().done);
      this.#unfinished.delete(index);
    }
    return this.#indexes.get(index) as Buckets<T>;
  }

  /** From now on changes are filed. Each step files one of the objects that were there before. */
  #begin(index: Index<T>): Generator<void> {
    const buckets: Buckets<T> = new Map();
    const steps = (function* (namespaces) {
      for (const names of namespaces) {
        for (const slot of names.values()) {
          move(buckets, slot, NOWHERE, index(slot.object));
          yield;
        }
      }
    })(this.#namespaces.values());
    this.#indexes.set(index, buckets);
    this.#unfinished.set(index, steps);
    return steps;
  }
}

function objectsIn<T>(slots: Iterable<Slot<T>>): T[] {
  const objects: T[] = [];
  for (const slot of slots) objects.push(slot.object);
  return objects;
}

function move<T>(
  buckets: Buckets<T>,
  slot: Slot<T>,
  from: readonly string[],
  to: readonly string[],
): void {
  if (from.length === to.length && from.every((value, i) => value === to[i])) return;
  for (const value of from) {
    const bucket = buckets.get(value);
    const emptied =
      bucket instanceof Set ? bucket.delete(slot) && bucket.size === 0 : bucket === slot;
    if (emptied) buckets.delete(value);
  }
  for (const value of to) {
    const bucket = buckets.get(value);
    if (bucket instanceof Set) bucket.add(slot);
    else buckets.set(value, bucket && bucket !== slot ? new Set([bucket, slot]) : slot);
  }
}
