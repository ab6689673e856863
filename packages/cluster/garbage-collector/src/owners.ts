import {
  groupOf,
  isAddressable,
  type Clock,
  type KubeObject,
  type OwnerReference,
  type Reader,
  type View,
  type WatchedKinds,
} from '@kcm/core';
import { LRUCache } from 'lru-cache';
import { referencesOf, stateOf, type OwnerState } from './decision.js';
import { keyAt, keyOfVertex, placeOf, type Vertex } from './graph.js';

/** Siblings share an answer for this long. No longer, since a restored etcd brings owners back. */
const SHARED_FOR_MS = 2000;
const MOST_ANSWERS = 1000;
const MOST_ORPHANED = 10_000;

/** Why an owner cannot be looked up. */
export type LookupProblem = 'unknown kind' | 'failed discovery' | 'impossible name' | 'wrong scope';

export interface OwnerStatus {
  readonly reference: OwnerReference;
  readonly state: OwnerState;
  readonly problem?: LookupProblem;
}

interface Answer {
  readonly state: Promise<OwnerState>;
  expiresAt: number;
}

/** Asks the server about owners. Nothing is deleted on any other ground. */
export class Owners {
  /** The uids that the server reported as deleted, for as long as a cached object refers to them. */
  readonly deleted = new Set<string>();
  readonly #answers = new LRUCache<string, Answer>({ max: MOST_ANSWERS });
  /** The kinds that have caused a discovery. Polling does the rest. */
  readonly #sought = new LRUCache<string, true>({ max: MOST_ANSWERS });
  readonly #orphaned = new LRUCache<string, true>({ max: MOST_ORPHANED });

  constructor(
    private readonly kinds: Pick<WatchedKinds, 'catalog' | 'rediscover'>,
    private readonly clock: Clock,
  ) {}

  /** In the order of its references. It throws if the server does not give a clear answer. */
  async of(dependent: KubeObject, reader: Reader): Promise<OwnerStatus[]> {
    await this.#discoverKindsIn(referencesOf(dependent));
    const statuses: OwnerStatus[] = [];
    for (const reference of referencesOf(dependent)) {
      statuses.push({ reference, ...(await this.#lookUp(dependent, reference, reader)) });
    }
    return statuses;
  }

  /** Notes an orphan deletion, so that a dependent which it missed is released and not deleted. */
  rememberOrphaned(uid: string): void {
    this.#orphaned.set(uid, true);
  }

  /** Drops what was learned about an object that has changed since. */
  forget(vertex: Vertex): void {
    // Every object of the cluster passes here at the start, when there is nothing to drop.
    if (this.#answers.size === 0) return;
    this.#answers.delete(`${vertex.object.metadata.uid} ${keyOfVertex(vertex)}`);
  }

  async #lookUp(
    dependent: KubeObject,
    reference: OwnerReference,
    reader: Reader,
  ): Promise<Omit<OwnerStatus, 'reference'>> {
    const found = await this.#find(dependent, reference, reader);
    // After the read, during which the orphan deletion may have ended.
    return this.#orphaned.get(reference.uid) ? { state: 'orphaned' } : found;
  }

  async #find(
    dependent: KubeObject,
    reference: OwnerReference,
    reader: Reader,
  ): Promise<Omit<OwnerStatus, 'reference'>> {
    const unknown = (problem: LookupProblem) => ({ state: 'unknown', problem }) as const;
    const { catalog } = this.kinds;
    const resource = catalog.resourceOf(reference);
    if (!resource) {
      if (catalog.hasFailed(groupOf(reference.apiVersion))) return unknown('failed discovery');
      // Deleting a CRD deletes its objects, and then leaves nowhere to ask about them.
      return this.deleted.has(reference.uid) ? { state: 'gone' } : unknown('unknown kind');
    }
    if (resource.namespaced && !dependent.metadata.namespace) return unknown('wrong scope');
    if (!isAddressable(reference.name)) return unknown('impossible name');
    return { state: await this.#read(resource.select(), dependent, reference, reader) };
  }

  async #read(
    view: View,
    dependent: KubeObject,
    reference: OwnerReference,
    reader: Reader,
  ): Promise<OwnerState> {
    const at = placeOf(view, dependent, reference);
    // The place is part of the key: a reference with the right uid and a wrong name finds nothing,
    // and that must not condemn the owner's true dependents.
    const key = `${reference.uid} ${keyAt(view, at)}`;
    const known = this.#answers.get(key);
    if (known && this.clock.monotonic() < known.expiresAt) return known.state;
    const state = reader.get(view, at).then((found) => stateOf(reference, found));
    const answer = { state, expiresAt: Infinity };
    this.#answers.set(key, answer);
    // Someone may turn a foreground deletion into an orphaning one, so `waiting` is not kept.
    const isLasting = await state.then(
      (found) => found !== 'waiting',
      () => false,
    );
    answer.expiresAt = isLasting ? this.clock.monotonic() + SHARED_FOR_MS : -Infinity;
    return state;
  }

  /** A kind may be newer than the catalog. However many an object names, it costs one discovery. */
  async #discoverKindsIn(references: readonly OwnerReference[]): Promise<void> {
    const missing = references
      .filter((reference) => !this.kinds.catalog.resourceOf(reference))
      .map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
    if (missing.every((kind) => this.#sought.has(kind))) return;
    await this.kinds.rediscover();
    for (const kind of missing) this.#sought.set(kind, true);
  }
}
