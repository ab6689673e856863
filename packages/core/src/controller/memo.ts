import { LRUCache } from 'lru-cache';

/** Keeps the `most` entries that were last used. It grows as needed, where `max` would allocate every slot at once. */
export function memo<V extends object>(most: number): LRUCache<string, V> {
  return new LRUCache<string, V>({ maxSize: most, sizeCalculation: () => 1 });
}
