import {
  groupOf,
  isAddressable,
  type Clock,
  type KubeObject,
  type OwnerReference,
  type Reader,
  type View,
} from '@kcm/core';
import { LRUCache } from 'lru-cache';
import { stateOf, type OwnerState } from './fate.js';
import { keyAt, keyOfVertex, placeOf, type Vertex } from './graph.js';
import type { Kinds } from './kinds.js';

/** Siblings share an answer for this long. No longer, since a restored etcd brings owners back. */
const SHARED_FOR_MS = 2000;
const MOST_ANSWERS = 1000;

/** Why an owner's state cannot be learned. */
export type Doubt = 'unknown kind' | 'failed discovery' | 'impossible name' | 'wrong scope';

export interface Finding {
  readonly reference: OwnerReference;
  readonly state: OwnerState;
  readonly doubt?: Doubt;
}

interface Answer {
  readonly state: Promise<OwnerState>;
  expiresAt: number;
}

/** Asks the server about owners. Nothing is deleted on any other ground. */
export class Evidence {
  readonly #answers = new LRUCache<string, Answer>({ max: MOST_ANSWERS });
  /** The discovery that was made because a reference named this kind. Polling does the rest. */
  readonly #searches = new LRUCache<string, Promise<void>>({ max: MOST_ANSWERS });
  /** The uids that the server reported as deleted, for as long as a cached object refers to them. */
  readonly deleted = new Set<string>();

  constructor(
    private readonly kinds: Pick<Kinds, 'catalog' | 'rediscover'>,
    private readonly clock: Clock,
  ) {}

  /** It throws if the server does not give a clear answer. */
  async about(dependent: KubeObject, reference: OwnerReference, reader: Reader): Promise<Finding> {
    const unknown = (doubt: Doubt): Finding => ({ reference, state: 'unknown', doubt });
    if (!this.kinds.catalog.resourceOf(reference)) await this.#search(reference);
    const { catalog } = this.kinds;
    const resource = catalog.resourceOf(reference);
    if (!resource) {
      if (catalog.hasFailed(groupOf(reference.apiVersion))) return unknown('failed discovery');
      // Deleting a CRD deletes its objects, and then leaves nowhere to ask about them.
      return this.deleted.has(reference.uid)
        ? { reference, state: 'gone' }
        : unknown('unknown kind');
    }
    if (resource.namespaced && !dependent.metadata.namespace) return unknown('wrong scope');
    if (!isAddressable(reference.name)) return unknown('impossible name');
    return { reference, state: await this.#read(resource.select(), dependent, reference, reader) };
  }

  /** Drops what was learned about an object that has changed since. */
  forget(vertex: Vertex): void {
    // Every object of the cluster passes here at the start, when there is nothing to drop.
    if (this.#answers.size === 0) return;
    this.#answers.delete(`${vertex.object.metadata.uid} ${keyOfVertex(vertex)}`);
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

  #search({ apiVersion, kind }: OwnerReference): Promise<void> {
    const key = `${apiVersion} ${kind}`;
    const search =
      this.#searches.get(key) ??
      this.kinds.rediscover().catch((error: unknown) => {
        this.#searches.delete(key);
        throw error;
      });
    this.#searches.set(key, search);
    return search;
  }
}
