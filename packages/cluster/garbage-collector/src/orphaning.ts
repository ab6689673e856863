import { inParallel, loggable, type Outcome, type Pass, type Term } from '@kcm/core';
import { disown, liftFinalizer } from './amend.js';
import { takeCensus } from './census.js';
import { ORPHAN, referencesOf } from './fate.js';
import { keyOfVertex, type Graph, type Vertex } from './graph.js';
import type { Kinds } from './kinds.js';

const BLOCKED_POLL_MS = 2000;
const WRITES_AT_ONCE = 20;
/** After this many, whoever keeps making dependents is given time to stop. */
const MOST_ROUNDS = 3;

export interface OrphaningParts extends Pick<Term, 'events' | 'isDryRun'> {
  readonly graph: Graph;
  readonly kinds: Kinds;
}

/**
 * One attempt to finish the orphan deletions of a namespace, which share the cost of a census.
 * A dependent that is missed here is deleted later, so an owner goes only after a census finds none.
 */
export class Orphaning {
  /** By uid, those that are still to be finished in this attempt. */
  readonly #owners: Map<string, Vertex>;
  /** The versions already dealt with, which a lagging cache goes on showing. */
  readonly #freed = new Set<string>();
  readonly #errors: unknown[] = [];

  constructor(
    private readonly parts: OrphaningParts,
    private readonly namespace: string,
    private readonly pass: Pass,
  ) {
    const owners = parts.graph.orphaningIn(namespace);
    this.#owners = new Map(owners.map((owner) => [owner.object.metadata.uid, owner]));
  }

  async run(): Promise<Outcome> {
    await this.#free(this.#cachedDependents());
    for (let round = 0; round < MOST_ROUNDS && this.#owners.size > 0; round++) {
      if (!(await this.#round())) break;
    }
    if (this.#errors.length > 0) throw this.#errors[0];
    return this.#owners.size > 0 ? { requeueAfterMs: BLOCKED_POLL_MS } : undefined;
  }

  /** Resolves to whether the census was complete. */
  async #round(): Promise<boolean> {
    const { kinds, isDryRun } = this.parts;
    const uids = new Set(this.#owners.keys());
    const { dependents, gaps } = await takeCensus(kinds, this.pass.api, this.namespace, uids);
    if (gaps.length > 0) {
      this.#report([...this.#owners.values()], gaps.join('; '));
      return false;
    }
    // A watch may have brought one that was made after its kind was listed.
    const found = [...(isDryRun ? [] : dependents), ...this.#cachedDependents()];
    const needed = new Set(found.flatMap((dependent) => this.#ownersOf(dependent)));
    const finished = [...this.#owners.values()].filter((owner) => !needed.has(owner));
    await inParallel(finished, (owner) => this.#finish(owner), WRITES_AT_ONCE);
    await this.#free(found);
    return true;
  }

  async #finish(owner: Vertex): Promise<void> {
    this.#owners.delete(owner.object.metadata.uid);
    this.pass.explain(`No dependent refers to ${keyOfVertex(owner)} any longer, so it can go.`);
    await liftFinalizer(this.pass.api, owner, ORPHAN).catch((error: unknown) => {
      this.#errors.push(error);
    });
  }

  async #free(dependents: readonly Vertex[]): Promise<void> {
    const uids = new Set(this.#owners.keys());
    const distinct = new Map(dependents.map((dependent) => [versionOf(dependent), dependent]));
    const free = async ([version, dependent]: [string, Vertex]): Promise<void> => {
      this.#freed.add(version);
      try {
        await disown(this.pass.api, dependent, uids);
      } catch (error) {
        const owners = this.#ownersOf(dependent);
        this.#errors.push(error);
        this.#report(owners, `cannot update ${keyOfVertex(dependent)}: ${loggable(error)}`);
        for (const { object } of owners) this.#owners.delete(object.metadata.uid);
      }
    };
    await inParallel(distinct, free, WRITES_AT_ONCE);
  }

  #cachedDependents(): Vertex[] {
    return [...this.#owners.keys()]
      .flatMap((uid) => this.parts.graph.dependentsOf(uid))
      .filter((dependent) => !this.#freed.has(versionOf(dependent)));
  }

  #ownersOf({ object }: Vertex): Vertex[] {
    return referencesOf(object).flatMap(({ uid }) => this.#owners.get(uid) ?? []);
  }

  #report(owners: readonly Vertex[], reason: string): void {
    const message = `The deletion waits until every dependent is orphaned: ${reason}`;
    if (owners.length > 0) this.pass.explain(message);
    for (const { view, object } of owners) {
      this.parts.events.warning(view, object, 'OrphanDeletionBlocked', message);
    }
  }
}

function versionOf({ object: { metadata } }: Vertex): string {
  return `${metadata.uid} ${metadata.resourceVersion}`;
}
