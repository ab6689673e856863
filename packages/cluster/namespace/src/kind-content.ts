import { isTerminating, type ObjectOf } from '@kcm/core';
import type { Kind } from './kinds.js';

const MOST_NAMED = 5;
const MOST_DELETED_SINGLY = 500;
/** A delete in the background takes these off an object that is already terminating. */
const COLLECTOR_FINALIZERS = ['orphan', 'foregroundDeletion'];

type Item = ObjectOf<Kind['view']>;

/** How many objects there are, and the names of the first few. */
export interface Tally {
  count: number;
  readonly names: string[];
}

/** What one live list showed of one kind in a namespace. Its size does not grow with the namespace's. */
export class KindContent {
  readonly objects: Tally = { count: 0, names: [] };
  readonly byFinalizer = new Map<string, Tally>();
  /** Some of the objects that a delete would do something to. */
  readonly deletable: Item[] = [];
  /** Why the list failed, so that there may be more than was counted. */
  listError?: string;
  /** Why something that is still there could not be deleted. */
  deleteError?: string;

  constructor(readonly kind: Pick<Kind, 'id' | 'group' | 'plural' | 'view'>) {}

  /** Whether the server has said that there is nothing. */
  get isEmpty(): boolean {
    return this.objects.count === 0 && this.listError === undefined;
  }

  add(item: Item): void {
    const { name, finalizers = [] } = item.metadata;
    count(this.objects, name);
    for (const finalizer of new Set(finalizers)) {
      const tally = this.byFinalizer.get(finalizer) ?? { count: 0, names: [] };
      this.byFinalizer.set(finalizer, tally);
      count(tally, name);
    }
    if (this.deletable.length < MOST_DELETED_SINGLY && isDeletable(item)) this.deletable.push(item);
  }
}

function count(tally: Tally, name: string): void {
  if (tally.count++ < MOST_NAMED) tally.names.push(name);
}

function isDeletable(item: Item): boolean {
  const { finalizers = [], deletionGracePeriodSeconds } = item.metadata;
  if (!isTerminating(item)) return true;
  // With nothing to wait for, it was left by a delete that broke off halfway.
  if (finalizers.length === 0) return !deletionGracePeriodSeconds;
  return finalizers.some((finalizer) => COLLECTOR_FINALIZERS.includes(finalizer));
}
