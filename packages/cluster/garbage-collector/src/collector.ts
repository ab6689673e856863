import {
  isTerminating,
  type EventRecorder,
  type KubeObject,
  type Outcome,
  type OwnerReference,
  type Pass,
} from '@kcm/core';
import { liftFinalizer } from './amend.js';
import type { Doubt, Evidence, Finding } from './evidence.js';
import { fateOf, FOREGROUND, isWaiting, referencesOf } from './fate.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import { LOADING_POLL_MS, type Kinds } from './kinds.js';

/** No event will tell of the end of an owner that no cache has, so it is polled. */
const UNCACHED_OWNER_POLL_MS = 10_000;

const DOUBTS: Record<Doubt, string> = {
  'unknown kind': 'the server does not serve that kind',
  'failed discovery': 'discovery of its API group is failing',
  'impossible name': 'no object can have that name',
  'wrong scope': 'a cluster-scoped object cannot have a namespaced owner',
};

export interface CollectorParts {
  readonly graph: Graph;
  readonly kinds: Pick<Kinds, 'isLoading'>;
  readonly evidence: Evidence;
  readonly events: EventRecorder;
}

/** Deletes objects whose owners are gone, and ends foreground deletions. */
export class Collector {
  /** The keys of objects with an owner that cannot be looked up until discovery changes. */
  readonly inDoubt = new Set<string>();

  constructor(private readonly parts: CollectorParts) {}

  async reconcile(key: string, pass: Pass): Promise<Outcome> {
    const { graph } = this.parts;
    const vertex = graph.get(key);
    this.inDoubt.delete(key);
    if (!vertex) return;
    if (isWaiting(vertex.object)) return this.#finishForeground(vertex, pass);
    if (isTerminating(vertex.object)) pass.explain('It is already being deleted.');
    else if (graph.isSecure(vertex.object)) pass.explain('None of its owners is missing.');
    else return this.#judge(vertex, pass);
  }

  async #finishForeground(owner: Vertex, { api, explain }: Pass): Promise<Outcome> {
    const blockers = this.parts.graph.blockersOf(owner.object);
    if (blockers[0]) {
      const others = blockers.length > 1 ? ` and ${blockers.length - 1} more` : '';
      explain(`Its foreground deletion waits for ${keyOfVertex(blockers[0])}${others}.`);
      return;
    }
    if (this.parts.kinds.isLoading) return waitForLists(explain);
    explain('No dependent blocks its foreground deletion any longer.');
    await liftFinalizer(api, owner, FOREGROUND);
  }

  /** Each write names the version that was judged, so a stale copy earns only a conflict. */
  async #judge(dependent: Vertex, pass: Pass): Promise<Outcome> {
    const { graph, kinds } = this.parts;
    const { view, object } = dependent;
    const findings = await this.#investigate(dependent, pass);
    const states = findings.map(({ state }) => state);
    const fate = fateOf(object, states, graph.countDependents(object.metadata.uid) > 0);
    if (fate.action === 'delete') {
      if (states.includes('waiting') && kinds.isLoading) return waitForLists(pass.explain);
      pass.explain(`No owner keeps it, so it is deleted with the ${fate.policy} policy.`);
      await pass.api.delete(view, object, { ifUnchanged: true, propagationPolicy: fate.policy });
      return;
    }
    if (fate.action === 'unlink') {
      pass.explain('Another owner keeps it, so it only loses the references to those that do not.');
      const metadata = { ownerReferences: fate.remaining };
      await pass.api.patch(view, object, { metadata }, { ifUnchanged: true });
    }
    const isUnwatched = ({ state, reference }: Finding): boolean =>
      state === 'alive' && !graph.vouchesFor(object, reference);
    return findings.some(isUnwatched) ? { requeueAfterMs: UNCACHED_OWNER_POLL_MS } : undefined;
  }

  async #investigate(dependent: Vertex, { api, explain }: Pass): Promise<Finding[]> {
    const key = keyOfVertex(dependent);
    const findings: Finding[] = [];
    for (const reference of referencesOf(dependent.object)) {
      const finding = await this.parts.evidence.about(dependent.object, reference, api);
      if (finding.doubt) this.inDoubt.add(key);
      findings.push(finding);
      explain(sentenceFor(finding));
      this.#warn(dependent, finding);
    }
    return findings;
  }

  #warn({ view, object }: Vertex, finding: Finding): void {
    const { graph, evidence, events } = this.parts;
    const { reference, state, doubt } = finding;
    const wasNeverHere = state === 'gone' && !evidence.deleted.has(reference.uid);
    if (doubt === 'wrong scope' || (wasNeverHere && graph.isElsewhere(object, reference))) {
      events.warning(view, object, 'OwnerRefInvalidNamespace', notInNamespace(object, reference));
    } else if (doubt) {
      events.warning(view, object, 'OwnerRefUnresolvable', sentenceFor(finding));
    }
  }
}

function waitForLists(explain: Pass['explain']): Outcome {
  explain('It waits for the first list of a kind that may hold dependents.');
  return { requeueAfterMs: LOADING_POLL_MS };
}

function sentenceFor({ reference: { apiVersion, kind, name }, state, doubt }: Finding): string {
  const owner = `Its owner ${apiVersion} ${kind} ${JSON.stringify(name)}`;
  if (doubt) return `${owner} cannot be looked up, so it is kept: ${DOUBTS[doubt]}.`;
  if (state === 'waiting') return `${owner} is being deleted in the foreground.`;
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
