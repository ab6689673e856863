import {
  deepEqual,
  hasFinalizer,
  isTerminating,
  type EventRecorder,
  type KubeObject,
  type OwnerReference,
  type Pass,
  type WatchedKinds,
} from '@kcm/core';
import { decide, FOREGROUND, isWaiting, ORPHAN, referencesOf } from './decision.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import type { LookupProblem, Owners, OwnerStatus } from './owners.js';
import { liftFinalizer, setReferences } from './references.js';

/** No event will tell of the end of an owner that no cache has, so it is polled. */
const UNCACHED_OWNER_POLL_MS = 10_000;
const LOADING_POLL_MS = 200;
/** Removing CRDs hides owners' kinds just before their dependents go, which deserves no warning. */
const UNRESOLVED_WARNING_MS = 5000;

const PROBLEMS: Record<LookupProblem, string> = {
  'unknown kind': 'the server does not serve that kind',
  'failed discovery': 'discovery of its API group is failing',
  'impossible name': 'no object can have that name',
  'wrong scope': 'a cluster-scoped object cannot have a namespaced owner',
};

export interface CollectorParts {
  readonly graph: Graph;
  readonly kinds: Pick<WatchedKinds, 'isLoading'>;
  readonly owners: Owners;
  readonly events: EventRecorder;
}

/** Deletes objects whose owners are gone, and ends foreground deletions. */
export class Collector {
  /** The keys of objects with an owner that cannot be looked up until discovery changes. */
  readonly unresolved = new Set<string>();

  constructor(private readonly parts: CollectorParts) {}

  async reconcile(key: string, pass: Pass): Promise<void> {
    const { graph } = this.parts;
    const vertex = graph.get(key);
    this.unresolved.delete(key);
    if (!vertex) return;
    if (isWaiting(vertex.object)) await this.#finishForeground(vertex, pass);
    else if (isTerminating(vertex.object)) pass.explain('It is already being deleted.');
    else if (graph.allOwnersLive(vertex.object)) pass.explain('None of its owners is missing.');
    else await this.#collect(vertex, pass);
  }

  async #finishForeground(owner: Vertex, pass: Pass): Promise<void> {
    const blockers = this.parts.graph.blockersOf(owner.object);
    if (blockers[0]) {
      const others = blockers.length > 1 ? ` and ${blockers.length - 1} more` : '';
      pass.explain(`Its foreground deletion waits for ${keyOfVertex(blockers[0])}${others}.`);
      for (const { view, object } of blockers) pass.reportWait(view, () => [object]);
    } else if (!this.#waitsForLists(pass)) {
      pass.explain('No dependent blocks its foreground deletion any longer.');
      await liftFinalizer(pass.api, owner, FOREGROUND);
    }
  }

  async #collect(dependent: Vertex, pass: Pass): Promise<void> {
    const { graph } = this.parts;
    const { view, object } = dependent;
    const statuses = await this.parts.owners.of(object, pass.api);
    for (const status of statuses) this.#report(dependent, status, pass);
    const states = statuses.map(({ state }) => state);
    const decision = decide(object, states, graph.countDependents(object.metadata.uid) > 0);
    if (decision.action === 'delete') {
      if (states.includes('waiting') && this.#waitsForLists(pass)) return;
      pass.explain(`No owner keeps it, so it is deleted with the ${decision.policy} policy.`);
      const ifStill = (live: KubeObject): boolean => isAlike(live, object);
      await pass.api.delete(view, object, { ifStill, propagationPolicy: decision.policy });
      return;
    }
    if (decision.action === 'unlink') {
      pass.explain('It stays, and only loses the references to owners that do not keep it.');
      await setReferences(pass.api, dependent, decision.remaining);
    }
    const isUnwatched = ({ state, reference }: OwnerStatus): boolean =>
      state === 'alive' && !graph.hasLiveOwner(object, reference);
    if (statuses.some(isUnwatched)) pass.requeueAfter(UNCACHED_OWNER_POLL_MS);
  }

  #waitsForLists({ explain, requeueAfter }: Pass): boolean {
    if (!this.parts.kinds.isLoading) return false;
    explain('It waits for the first list of a kind that may hold dependents.');
    requeueAfter(LOADING_POLL_MS);
    return true;
  }

  #report(dependent: Vertex, status: OwnerStatus, { explain, hasWaited }: Pass): void {
    const { graph, owners, events } = this.parts;
    const { view, object } = dependent;
    const { reference, state, problem } = status;
    explain(sentenceFor(status));
    if (problem) this.unresolved.add(keyOfVertex(dependent));
    const wasNeverHere = state === 'gone' && !owners.deleted.has(reference.uid);
    if (problem === 'wrong scope' || (wasNeverHere && graph.isElsewhere(object, reference))) {
      events.warning(view, object, 'OwnerRefInvalidNamespace', notInNamespace(object, reference));
    } else if (problem && hasWaited('unresolved owner', UNRESOLVED_WARNING_MS)) {
      events.warning(view, object, 'OwnerRefUnresolvable', sentenceFor(status));
    }
  }
}

/** Whether two versions of an object agree on all that a decision reads. */
function isAlike(a: KubeObject, b: KubeObject): boolean {
  const read = (object: KubeObject): unknown[] => [
    referencesOf(object),
    isTerminating(object),
    [ORPHAN, FOREGROUND].map((finalizer) => hasFinalizer(object, finalizer)),
  ];
  return deepEqual(read(a), read(b));
}

function sentenceFor({
  reference: { apiVersion, kind, name },
  state,
  problem,
}: OwnerStatus): string {
  const owner = `Its owner ${apiVersion} ${kind} ${JSON.stringify(name)}`;
  if (problem) return `${owner} cannot be looked up, so it is kept: ${PROBLEMS[problem]}.`;
  if (state === 'waiting') return `${owner} is being deleted in the foreground.`;
  if (state === 'orphaned') return `${owner} was deleted with the orphan policy.`;
  return state === 'gone' ? `${owner} is gone.` : `${owner} exists.`;
}

/** People search for this text, so it is Go's. */
function notInNamespace(
  dependent: KubeObject,
  { apiVersion, kind, name, uid }: OwnerReference,
): string {
  const { namespace = '' } = dependent.metadata;
  const owner = `[${apiVersion}/${kind}, namespace: ${namespace}, name: ${name}, uid: ${uid}]`;
  return `ownerRef ${owner} does not exist in namespace "${namespace}"`;
}
