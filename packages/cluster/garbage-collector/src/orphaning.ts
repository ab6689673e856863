import { inParallel, loggable, type EventRecorder, type Pass } from '@kcm/core';
import { isOrphaning, ORPHAN } from './decision.js';
import type { DependentSearch } from './dependent-search.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import type { Owners } from './owners.js';
import { liftFinalizer, removeReference } from './references.js';

const WRITES_AT_ONCE = 20;

interface Context extends Pass {
  readonly graph: Graph;
  readonly owners: Owners;
  readonly search: DependentSearch;
  readonly events: EventRecorder;
}

/** Takes an owner's references off every dependent that is known, and then lets the owner go. */
export async function finishOrphaning(key: string, context: Context): Promise<void> {
  const { graph, owners, search, events, api, explain } = context;
  const owner = graph.get(key);
  if (!owner || !isOrphaning(owner.object)) return;
  const { uid } = owner.object.metadata;
  const listed = search.request(owner);
  if (!listed) {
    explain('Its orphan deletion waits for a live list of every kind.');
    return;
  }
  // A watch may have brought one that was made after its kind was listed, or whose list failed.
  const dependents = [...graph.dependentsOf(uid), ...listed].filter(({ view }) =>
    graph.isWatched(view),
  );
  const release = async (dependent: Vertex): Promise<void> => {
    try {
      await removeReference(api, dependent, uid);
      listed.delete(dependent);
    } catch (error) {
      const reason = `cannot update ${keyOfVertex(dependent)}: ${loggable(error)}`;
      const message = `The deletion waits until every dependent is orphaned: ${reason}`;
      explain(message);
      events.warning(owner.view, owner.object, 'OrphanDeletionBlocked', message);
      throw error;
    }
  };
  const distinct = new Map(
    dependents.map((one) => [`${keyOfVertex(one)} ${one.object.metadata.uid}`, one]),
  );
  await inParallel(distinct.values(), release, WRITES_AT_ONCE);
  explain('No known dependent refers to it any longer, so it can go.');
  owners.rememberOrphaned(uid);
  await liftFinalizer(api, owner, ORPHAN);
}
