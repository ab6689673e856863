import {
  inParallel,
  loggable,
  pause,
  type Pass,
  type Queue,
  type Reader,
  type Term,
  type WatchedKind,
  type WatchedKinds,
} from '@kcm/core';
import { referencesOf } from './decision.js';
import { keyOfVertex, type Vertex } from './graph.js';

const KEY = 'dependents';
/** Deletions come in groups, as from one `kubectl delete`. */
const GATHER_MS = 300;
/** A kind that has not answered by then is left to its watch. */
const PATIENCE_MS = 3000;
const RETRY_MS = 750;
const LISTS_AT_ONCE = 20;
const PAGE_SIZE = 500;

/**
 * Finds the dependents of orphan deletions by listing every kind live, once for all that are waiting.
 * A watch cannot show that it has caught up: one that lags looks like one with nothing to say.
 */
export class DependentSearch {
  /** The owners that wait for a search, by uid. */
  readonly #waiting = new Map<string, Vertex>();
  readonly #found = new Map<string, Set<Vertex>>();
  readonly #queue: Queue;
  #lastWarning = '';

  /** @param owners Is given each owner's key when its search has ended. */
  constructor(
    private readonly term: Pick<Term, 'queue' | 'clock' | 'logger' | 'signal'>,
    private readonly kinds: WatchedKinds,
    private readonly owners: Queue,
  ) {
    this.#queue = term.queue({
      name: 'garbage_collector_discovery',
      workers: 1,
      maxBackoffMs: 5000,
      reconcile: (_key, pass) => this.#search(pass),
    });
  }

  /** What a search found, from which the caller removes those it has dealt with. If there has been none, one is begun. */
  request(owner: Vertex): Set<Vertex> | undefined {
    const { uid } = owner.object.metadata;
    if (!this.#found.has(uid) && !this.#waiting.has(uid)) {
      this.#waiting.set(uid, owner);
      this.#queue.add(KEY);
    }
    return this.#found.get(uid);
  }

  forget(uid: string): void {
    this.#waiting.delete(uid);
    this.#found.delete(uid);
  }

  async #search({ api, hasWaited }: Pass): Promise<void> {
    if (this.#waiting.size === 0 || !hasWaited('more deletions', GATHER_MS)) return;
    const owners = [...this.#waiting];
    const found = new Map(owners.map(([uid]) => [uid, new Set<Vertex>()]));
    const namespaces = new Set(owners.map(([, { object }]) => object.metadata.namespace));
    await this.kinds.rediscover();
    const lists = [...this.kinds.watched.values()].flatMap((kind) =>
      scopesOf(kind, namespaces).map((namespace) => ({ kind, namespace })),
    );
    const failures = await inParallel(
      lists,
      ({ kind, namespace }) => this.#list(kind, namespace, found, api),
      LISTS_AT_ONCE,
    );
    this.#warn(failures.flatMap((failure) => failure ?? []));
    for (const [uid, owner] of owners) {
      // One that was forgotten meanwhile, even if it has asked again, gets nothing from this search.
      if (this.#waiting.get(uid) !== owner) continue;
      this.#waiting.delete(uid);
      this.#found.set(uid, found.get(uid) ?? new Set());
      this.owners.add(keyOfVertex(owner));
    }
    // A pass with nothing to do ends the wait, so that the next deletions are gathered too.
    this.#queue.add(KEY);
  }

  /** Resolves to why the kind did not answer, if it did not. */
  async #list(
    kind: WatchedKind,
    namespace: string | undefined,
    found: ReadonlyMap<string, Set<Vertex>>,
    reader: Reader,
  ): Promise<string | undefined> {
    const { clock, signal } = this.term;
    const { view } = kind;
    const endsAt = clock.monotonic() + PATIENCE_MS;
    for (;;) {
      try {
        await reader.scan(view, { namespace, timeoutMs: PATIENCE_MS }, (object) => {
          for (const { uid } of referencesOf(object)) found.get(uid)?.add({ view, object });
        });
        return undefined;
      } catch (error) {
        signal.throwIfAborted();
        const isHopeless = kind.problem !== undefined || clock.monotonic() + RETRY_MS > endsAt;
        if (isHopeless) return `cannot list ${view.id}: ${loggable(error)}`;
      }
      await pause(clock, RETRY_MS, signal);
    }
  }

  #warn(failures: readonly string[]): void {
    const problem = [...new Set(failures)].join('; ');
    if (problem && problem !== this.#lastWarning) {
      this.term.logger.warn({ problem }, 'Orphan deletions go on without a look at some kinds');
    }
    this.#lastWarning = problem;
  }
}

/**
 * Where to list a kind for owners in these namespaces: in each, or everywhere if that takes fewer
 * requests. `undefined` is everywhere, which is where a cluster-scoped owner can have dependents.
 */
function scopesOf(
  { view, cache }: WatchedKind,
  namespaces: ReadonlySet<string | undefined>,
): (string | undefined)[] {
  if (namespaces.has(undefined)) return [undefined];
  if (!view.namespaced) return [];
  return Math.floor(cache.size / PAGE_SIZE) + 1 < namespaces.size ? [undefined] : [...namespaces];
}
