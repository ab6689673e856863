import { keyOf, parseKey } from '../api/keys.js';
import type { KubeObject, ObjectName } from '../api/model.js';
import type { Lookup } from '../cache/cache.js';
import { scopeId } from '../cache/scope.js';
import { Store } from '../cache/store.js';
import { isAddressable } from '../client/paths.js';
import type { Reader } from '../client/reader.js';
import { pause } from '../time/signals.js';
import type { Queue } from './queue.js';
import type { Relation } from './relations.js';
import type { Term } from './term.js';

/** A relation that has no cache. */
export interface PolledRelation<Parent, T extends KubeObject> extends Relation<Parent, T> {
  readonly periodMs: number;
}

/**
 * Follows the objects of a `referenced` relation with `get` alone, where the right to list them would
 * be too much, as for Secrets. Each reconcile reads them live. In between they are read once in
 * `periodMs` (default: 30 s), and a change wakes the objects that name them.
 */
export function polled<Parent, T extends KubeObject>(
  relation: Relation<Parent, T>,
  { periodMs = 30_000 }: { readonly periodMs?: number } = {},
): PolledRelation<Parent, T> {
  // Every other relation finds its objects through an index.
  if (relation.view.indexes?.length || scopeId(relation.view) !== '') {
    throw new TypeError('polled takes a `referenced` relation, whose view is not narrowed');
  }
  if (!(periodMs > 0)) throw new RangeError(`polled needs a period above zero, not ${periodMs}`);
  return { ...relation, periodMs };
}

export function isPolled<Parent, T extends KubeObject>(
  relation: Relation<Parent, T>,
): relation is PolledRelation<Parent, T> {
  return 'periodMs' in relation;
}

/** Reads one polled relation for one term. */
export class Poller {
  /** By parent, the version of each named object that its last reconcile saw. No content is kept. */
  readonly #seen = new Map<string, ReadonlyMap<string, string>>();

  constructor(private readonly relation: PolledRelation<KubeObject, KubeObject>) {}

  /** Reads the objects that `parent` names. */
  async read(parent: KubeObject, reader: Reader): Promise<Lookup<KubeObject>> {
    const parentKey = keyOf(parent.metadata);
    // A reconcile that fails here is retried in any case.
    this.#seen.delete(parentKey);
    const names = this.#namedBy(parent);
    const objects = await Promise.all(names.map((at) => reader.get(this.relation.view, at)));
    this.#seen.set(parentKey, new Map(names.map((at, i) => [keyOf(at), versionOf(objects[i])])));
    const found = new Store<KubeObject>();
    for (const object of objects) if (object) found.set(object);
    return found;
  }

  /** Wakes each parent whose objects are no longer as it saw them, until the term ends. */
  async run(term: Term, parents: Lookup<KubeObject>, queue: Queue): Promise<void> {
    const { clock, signal, reader } = term;
    for (;;) {
      await pause(clock, this.relation.periodMs, signal);
      if (signal.aborted) return;
      await this.#poll(reader, parents, queue);
    }
  }

  /** One request at a time, so that it never takes much of the rate limit from the reconciles. */
  async #poll(reader: Reader, parents: Lookup<KubeObject>, queue: Queue): Promise<void> {
    const present = new Map<string, string>();
    for (const [parentKey, seen] of [...this.#seen]) {
      if (!parents.get(parseKey(parentKey))) {
        this.#seen.delete(parentKey);
        continue;
      }
      for (const [key, version] of seen) {
        // After a failure the parent reads for itself, and reports what goes wrong.
        const current =
          present.get(key) ??
          (await reader.get(this.relation.view, parseKey(key)).then(versionOf, () => 'unknown'));
        present.set(key, current);
        if (current !== version) queue.add(parentKey);
      }
    }
  }

  /** What the relation would look up in a cache. A name that no object can have is not asked for. */
  #namedBy(parent: KubeObject): ObjectName[] {
    const names: ObjectName[] = [];
    const get = (at: ObjectName): undefined => void names.push(at);
    this.relation.of(parent, { get, size: 0, list: () => [], by: () => [], count: () => 0 });
    const { namespaced } = this.relation.view;
    return names.filter(
      ({ namespace = '', name }) =>
        isAddressable(name) && (namespaced ? isAddressable(namespace) : namespace === ''),
    );
  }
}

function versionOf(object: KubeObject | undefined): string {
  return object ? `${object.metadata.uid} ${object.metadata.resourceVersion}` : 'absent';
}
