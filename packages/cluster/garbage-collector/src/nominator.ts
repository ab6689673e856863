import { isTerminating, type KubeObject, type Queue, type View } from '@kcm/core';
import type { Evidence } from './evidence.js';
import { isOrphaning, isWaiting, referencesOf } from './fate.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import type { Kinds, KindsListener } from './kinds.js';

/** Lets a dependent that was made just before a foreground deletion arrive on its own watch. */
const STRAGGLER_MS = 100;
/** Looking at an owner costs time for each dependent, so one with many is looked at less often. */
const DELAY_PER_DEPENDENT_MS = 0.1;

export interface NominatorParts {
  readonly graph: Graph;
  readonly kinds: Pick<Kinds, 'postpones'>;
  readonly evidence: Pick<Evidence, 'forget' | 'deleted'>;
  readonly inDoubt: Set<string>;
  /** Its keys are objects. */
  readonly deletions: Queue;
  /** Its keys are namespaces. */
  readonly orphanings: Queue;
}

/** Turns changes in the caches into keys. An object whose owners are all in place costs no key. */
export class Nominator implements KindsListener {
  constructor(private readonly parts: NominatorParts) {}

  changed(view: View, current: KubeObject | undefined, previous: KubeObject | undefined): void {
    if (current) this.#present({ view, object: current }, previous);
    else if (previous) this.#deleted({ view, object: previous });
    if (previous) this.#tellOwners(previous, current);
  }

  lostSightOf(vertex: Vertex): void {
    this.#forget(vertex);
    this.#nominateDependents(vertex.object);
    this.#tellOwners(vertex.object, undefined);
  }

  catalogChanged(): void {
    for (const key of this.parts.inDoubt) this.parts.deletions.add(key, true);
  }

  #present(vertex: Vertex, previous: KubeObject | undefined): void {
    const { graph, evidence, deletions, orphanings } = this.parts;
    const { object } = vertex;
    evidence.forget(vertex);
    evidence.deleted.delete(object.metadata.uid);
    if (isOrphaning(object)) orphanings.add(object.metadata.namespace ?? '');
    else if (isWaiting(object)) {
      const seemsAlone = previous && graph.countDependents(object.metadata.uid) === 0;
      deletions.addAfter(keyOfVertex(vertex), seemsAlone ? STRAGGLER_MS : 0);
      if (!previous || !isWaiting(previous)) this.#nominateDependents(object);
    } else if (!isTerminating(object) && !graph.isSecure(object) && !this.#isPostponed(vertex)) {
      deletions.add(keyOfVertex(vertex));
    }
  }

  #isPostponed({ view, object }: Vertex): boolean {
    return referencesOf(object).some((reference) => this.parts.kinds.postpones(view, reference));
  }

  #deleted(vertex: Vertex): void {
    const { graph, evidence } = this.parts;
    const { uid } = vertex.object.metadata;
    this.#forget(vertex);
    if (graph.countDependents(uid) === 0) return;
    evidence.deleted.add(uid);
    this.#nominateDependents(vertex.object);
  }

  #forget(vertex: Vertex): void {
    this.parts.evidence.forget(vertex);
    this.parts.inDoubt.delete(keyOfVertex(vertex));
  }

  #nominateDependents({ metadata: { uid } }: KubeObject): void {
    for (const dependent of this.parts.graph.dependentsOf(uid)) {
      if (!isTerminating(dependent.object)) this.parts.deletions.add(keyOfVertex(dependent));
    }
  }

  #tellOwners(previous: KubeObject, current: KubeObject | undefined): void {
    const { graph, evidence, deletions } = this.parts;
    const stillBlocked = new Set(current && graph.blockedBy(current).map(({ object }) => object));
    for (const owner of graph.blockedBy(previous)) {
      if (stillBlocked.has(owner.object)) continue;
      const left = graph.countDependents(owner.object.metadata.uid);
      deletions.addAfter(keyOfVertex(owner), Math.floor(left * DELAY_PER_DEPENDENT_MS));
    }
    for (const { uid } of referencesOf(previous)) {
      if (evidence.deleted.has(uid) && graph.countDependents(uid) === 0)
        evidence.deleted.delete(uid);
    }
  }
}
