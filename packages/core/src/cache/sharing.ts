import { LRUCache } from 'lru-cache';
import type { KubeObject } from '../api/model.js';
import { controllerOf } from '../api/owners.js';

const MOST_OWNERS = 256;
/** No built-in kind is this deep, and a custom one may be deeper than the stack. */
const MOST_DEPTH = 32;

type Container = Record<string | number, unknown>;

/**
 * Makes equal values one value. An object takes whatever it has in common with its last version
 * from that, and the rest from a sibling. Listeners can then tell what changed by identity.
 */
export class Sharing {
  readonly #lastOfOwner = new LRUCache<string, KubeObject>({ max: MOST_OWNERS });
  #last?: KubeObject;

  /** Edits `fresh`, which nothing else may hold yet. Returns `previous` if the two are equal. */
  share<T extends KubeObject>(fresh: T, previous: T | undefined): T {
    const owner = previous ? undefined : controllerOf(fresh)?.uid;
    const sibling = (owner && this.#lastOfOwner.get(owner)) ?? this.#last;
    const shared = reuse(fresh, previous ?? sibling, sibling, 0) as T;
    if (owner) this.#lastOfOwner.set(owner, shared);
    return (this.#last = shared);
  }

  /** Lets go of an object that has been deleted. */
  forget(object: KubeObject): void {
    const owner = controllerOf(object)?.uid ?? '';
    if (this.#lastOfOwner.peek(owner)?.metadata.uid === object.metadata.uid)
      this.#lastOfOwner.delete(owner);
  }
}

/** `model` if `fresh` equals it, and otherwise `fresh` with the parts of `model`, or where that has none of `spare`. */
function reuse(fresh: unknown, model: unknown, spare: unknown, depth: number): unknown {
  // Equal strings are separate in memory until one replaces the other.
  if (fresh === model) return model;
  if (!isContainer(fresh) || depth > MOST_DEPTH) return fresh;
  const known =
    isContainer(model) && Array.isArray(model) === Array.isArray(fresh) ? model : undefined;
  const other = isContainer(spare) && spare !== known ? spare : undefined;
  if (Array.isArray(fresh)) return reuseItems(fresh, known as unknown[] | undefined, depth);
  if (!known) return fresh;
  let same = true;
  let count = 0;
  for (const key in fresh) {
    const before = Object.hasOwn(known, key) ? known[key] : undefined;
    const alternative = other && Object.hasOwn(other, key) ? other[key] : undefined;
    const value = (fresh[key] = reuse(fresh[key], before ?? alternative, alternative, depth + 1));
    same &&= value === before;
    count++;
  }
  return same && count === Object.keys(known).length ? known : fresh;
}

function reuseItems(fresh: unknown[], known: unknown[] | undefined, depth: number): unknown[] {
  let same = fresh.length === known?.length;
  for (let i = 0; i < fresh.length; i++) {
    const neighbour = i > 0 ? fresh[i - 1] : undefined;
    fresh[i] = reuse(fresh[i], known?.[i] ?? neighbour, neighbour, depth + 1);
    same &&= fresh[i] === known?.[i];
  }
  // A list that was built by `push` has room for 17 items.
  return same && known ? known : fresh.slice();
}

function isContainer(value: unknown): value is Container {
  return typeof value === 'object' && value !== null;
}
