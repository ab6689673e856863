import {
  forEachSliced,
  isTerminating,
  type KindsListener,
  type KubeObject,
  type Queue,
  type View,
  type WatchedKind,
  type WatchedKinds,
} from '@kcm/core';
import { isOrphaning, isWaiting, referencesOf } from './decision.js';
import type { DependentSearch } from './dependent-search.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import type { Owners } from './owners.js';

/** Lets a dependent that was made just before a foreground deletion arrive on its own watch. */
const LATE_DEPENDENT_MS = 100;
/** Looking at an owner costs time for each dependent, so one with many is looked at less often. */
const DELAY_PER_DEPENDENT_MS = 0.1;

export interface TriggerParts {
  readonly graph: Graph;
  readonly kinds: Pick<WatchedKinds, 'catalog' | 'watched' | 'announce'>;
  readonly owners: Pick<Owners, 'forget' | 'deleted'>;
  readonly unresolved: Set<string>;
  readonly search: Pick<DependentSearch, 'forget'>;
  readonly deletions: Queue;
  readonly orphanings: Queue;
}

/** Turns changes in the caches into keys. An object whose owners are all in place costs no key. */
export class Triggers implements KindsListener {
  /** For each kind that is loading, the ids of the kinds that have objects which wait for it. */
  readonly #postponed = new Map<WatchedKind, Set<string>>();

  constructor(private readonly parts: TriggerParts) {}

  changed(view: View, current: KubeObject | undefined, previous: KubeObject | undefined): void {
    if (current) this.#present({ view, object: current }, previous);
    else if (previous) this.#deleted({ view, object: previous });
    if (previous) this.#wakeOwners(previous, current);
  }

  dropped({ view, cache }: WatchedKind): void {
    void forEachSliced(cache.list(), (object) => {
      this.#forget({ view, object });
      this.#wakeDependents(object);
      this.#wakeOwners(object, undefined);
    });
  }

  catalogChanged(): void {
    for (const key of this.parts.unresolved) this.parts.deletions.add(key, true);
  }

  #present(vertex: Vertex, previous: KubeObject | undefined): void {
    const { graph, owners, search, deletions, orphanings } = this.parts;
    const { object } = vertex;
    owners.forget(vertex);
    owners.deleted.delete(object.metadata.uid);
    if (previous && !isOrphaning(object)) search.forget(object.metadata.uid);
    if (isOrphaning(object)) orphanings.add(keyOfVertex(vertex));
    else if (isWaiting(object)) {
      const seemsAlone = previous && graph.countDependents(object.metadata.uid) === 0;
      deletions.addAfter(keyOfVertex(vertex), seemsAlone ? LATE_DEPENDENT_MS : 0);
      if (!previous || !isWaiting(previous)) this.#wakeDependents(object);
    } else if (
      !isTerminating(object) &&
      !graph.allOwnersLive(object) &&
      !this.#isPostponed(vertex)
    ) {
      deletions.add(keyOfVertex(vertex));
    }
  }

  /**
   * Whether an owner's kind has yet to end its first list. If so, every object of the dependent's
   * kind is announced again after it, which is cheaper than a read or even a key for each.
   */
  #isPostponed({ view, object }: Vertex): boolean {
    const { catalog, watched } = this.parts.kinds;
    return referencesOf(object).some((reference) => {
      const kind = watched.get(catalog.resourceOf(reference)?.id ?? '');
      if (!kind?.isLoading) return false;
      if (!this.#postponed.has(kind)) void this.#resumeAfter(kind);
      this.#postponed.set(kind, (this.#postponed.get(kind) ?? new Set<string>()).add(view.id));
      return true;
    });
  }

  async #resumeAfter(owners: WatchedKind): Promise<void> {
    const { kinds } = this.parts;
    await owners.loaded;
    const ids = this.#postponed.get(owners) ?? [];
    this.#postponed.delete(owners);
    for (const id of ids) {
      const dependents = kinds.watched.get(id);
      if (dependents) await kinds.announce(dependents);
    }
  }

  #deleted(vertex: Vertex): void {
    const { graph, owners } = this.parts;
    const { uid } = vertex.object.metadata;
    this.#forget(vertex);
    if (graph.countDependents(uid) === 0) return;
    owners.deleted.add(uid);
    this.#wakeDependents(vertex.object);
  }

  #forget(vertex: Vertex): void {
    this.parts.owners.forget(vertex);
    this.parts.search.forget(vertex.object.metadata.uid);
    this.parts.unresolved.delete(keyOfVertex(vertex));
  }

  #wakeDependents({ metadata: { uid } }: KubeObject): void {
    for (const dependent of this.parts.graph.dependentsOf(uid)) {
      if (!isTerminating(dependent.object)) this.parts.deletions.add(keyOfVertex(dependent));
    }
  }

  #wakeOwners(previous: KubeObject, current: KubeObject | undefined): void {
    const { graph, owners, deletions } = this.parts;
    const blocked = graph.blockedBy(previous);
    const blockedNow = current && blocked.length > 0 ? graph.blockedBy(current) : [];
    const stillBlocked = new Set(blockedNow.map(({ object }) => object));
    for (const owner of blocked) {
      if (stillBlocked.has(owner.object)) continue;
      const left = graph.countDependents(owner.object.metadata.uid);
      deletions.addAfter(keyOfVertex(owner), Math.floor(left * DELAY_PER_DEPENDENT_MS));
    }
    for (const { uid } of referencesOf(previous)) {
      if (owners.deleted.has(uid) && graph.countDependents(uid) === 0) owners.deleted.delete(uid);
    }
  }
}
