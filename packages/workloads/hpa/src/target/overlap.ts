import { deepEqual, matchesSelector, parseKey, type Labels, type LabelSelector } from '@kcm/core';

/** The selectors of the autoscalers' targets, by the autoscaler's key. */
export class Selectors {
  readonly #filed = new Map<string, { selector: LabelSelector; shelf: string }>();
  /** Each selector is under one of the labels that it requires, or else under its namespace. */
  readonly #shelves = new Map<string, Set<string>>();

  has(key: string): boolean {
    return this.#filed.has(key);
  }

  set(key: string, selector: LabelSelector): void {
    this.delete(key);
    const { namespace = '' } = parseKey(key);
    const crowd = (shelf: string): number => this.#shelves.get(shelf)?.size ?? 0;
    const [shelf = namespace] = shelvesFor(namespace, selector.matchLabels).sort(
      (a, b) => crowd(a) - crowd(b),
    );
    this.#filed.set(key, { selector, shelf });
    this.#shelves.set(shelf, (this.#shelves.get(shelf) ?? new Set<string>()).add(key));
  }

  delete(key: string): void {
    const shelf = this.#filed.get(key)?.shelf;
    if (shelf === undefined) return;
    this.#filed.delete(key);
    const keys = this.#shelves.get(shelf);
    keys?.delete(key);
    if (keys?.size === 0) this.#shelves.delete(shelf);
  }

  /** The keys of the autoscalers that select any of these pods, sorted. */
  selecting(namespace: string, podLabels: readonly (Labels | undefined)[]): string[] {
    const found = new Set<string>();
    // The cache shares equal labels, so the pods of one template are looked up once.
    for (const labels of new Set(podLabels)) {
      for (const shelf of [namespace, ...shelvesFor(namespace, labels)]) {
        for (const key of this.#shelves.get(shelf) ?? []) {
          if (matchesSelector(this.#filed.get(key)?.selector, labels)) found.add(key);
        }
      }
    }
    return [...found].sort();
  }
}

function shelvesFor(namespace: string, labels: Labels = {}): string[] {
  return Object.entries(labels).map(([key, value]) => `${namespace} ${key}=${value}`);
}

/**
 * Says which autoscalers overlap. Go lists them in any order, so the `stored` message stands if it
 * names the same ones.
 */
export function overlapMessage(selector: string, keys: readonly string[], stored = ''): string {
  const opening = `pods by selector ${selector} are controlled by multiple HPAs: [`;
  const saying = (names: readonly string[]): string => `${opening}${names.join(' ')}]`;
  const named = stored.slice(opening.length, -1).split(' ');
  const isSame = stored === saying(named) && deepEqual(named.toSorted(), keys.toSorted());
  return isSame ? stored : saying(keys);
}
