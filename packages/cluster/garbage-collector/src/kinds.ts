import {
  childOf,
  forEachSliced,
  indexed,
  pause,
  type Cache,
  type DiscoveredResource,
  type KubeObject,
  type OwnerReference,
  type Term,
  type View,
} from '@kcm/core';
import { Catalog, signatureOf } from './catalog.js';
import { byOwner, orphaningByNamespace, type GraphSource, type Vertex } from './graph.js';

/** A first list that takes longer counts as failing, so that nothing waits for it for ever. */
const FIRST_LIST_MS = 30_000;
/** No event tells that a first list has failed or is overdue. */
export const LOADING_POLL_MS = 200;

export interface WatchedKind {
  readonly view: View;
  readonly cache: Cache<KubeObject>;
  readonly signature: string;
  readonly openedAt: number;
  readonly stop: AbortController;
  /** The ids of the kinds to announce again when its first list has ended. */
  readonly awaitedBy: Set<string>;
}

export interface KindsListener {
  changed(view: View, current: KubeObject | undefined, previous: KubeObject | undefined): void;
  /** Its kind is no longer watched as it was. That says nothing of whether it exists. */
  lostSightOf(vertex: Vertex): void;
  catalogChanged(): void;
}

/** Keeps a metadata watch on every collectable resource. */
export class Kinds implements GraphSource {
  catalog = new Catalog();
  readonly watched = new Map<string, WatchedKind>();
  #listener?: KindsListener;

  constructor(
    private readonly term: Pick<Term, 'watch' | 'discovery' | 'clock' | 'signal' | 'logger'>,
  ) {}

  /** Whether some kind's first list is on its way, so that dependents may be missing from the graph. */
  get isLoading(): boolean {
    return [...this.watched.values()].some((kind) => this.#isLoading(kind));
  }

  /**
   * Whether an owner's kind has yet to end its first list. If so, every object of the dependent's
   * kind is announced again after it, which is cheaper than a read or even a key for each.
   */
  postpones(dependent: View, owner: OwnerReference): boolean {
    const resource = this.catalog.resourceOf(owner);
    const kind = resource && this.watched.get(resource.id);
    if (!kind || !this.#isLoading(kind)) return false;
    if (kind.awaitedBy.size === 0) void this.#announceAfter(kind);
    kind.awaitedBy.add(dependent.id);
    return true;
  }

  /** The kinds that cannot be listed or watched now, each with a sentence that says so. */
  failing(): (WatchedKind & { problem: string })[] {
    return [...this.watched.values()].flatMap((kind) => {
      const failure = this.#failureOf(kind);
      return failure ? [{ ...kind, problem: cannotList(kind.view, failure) }] : [];
    });
  }

  /** Announces every change from now on. Resolves when it has also announced every cached object. */
  async follow(listener: KindsListener): Promise<void> {
    this.#listener = listener;
    await Promise.all([...this.watched.values()].map((kind) => this.#follow(kind)));
  }

  /** Brings the watches in line with a discovery that begins after this call. */
  async rediscover(): Promise<void> {
    const discovery = await this.term.discovery.get(0);
    const last = this.catalog;
    this.catalog = new Catalog(discovery, last);
    const wanted = new Set(this.catalog.collectable.map(signatureOf));
    for (const kind of this.watched.values()) if (!wanted.has(kind.signature)) this.#close(kind);
    for (const resource of this.catalog.collectable) {
      if (!this.watched.has(resource.id)) this.#open(resource);
    }
    if (!this.catalog.agreesWith(last)) this.#listener?.catalogChanged();
  }

  #open(resource: DiscoveredResource): void {
    const { term } = this;
    const view = resource.select();
    const stop = childOf(term.signal);
    const cache = term.watch(indexed(view, byOwner, orphaningByNamespace), stop.signal);
    const signature = signatureOf(resource);
    const openedAt = term.clock.monotonic();
    const kind = { view, cache, stop, signature, openedAt, awaitedBy: new Set<string>() };
    this.watched.set(view.id, kind);
    void this.#follow(kind);
    term.logger.debug({ resource: view.id, version: view.version }, 'Collecting a kind');
  }

  #close({ view, cache, stop }: WatchedKind): void {
    this.watched.delete(view.id);
    stop.abort();
    void forEachSliced(cache.list(), (object) => this.#listener?.lostSightOf({ view, object }));
    this.term.logger.debug({ resource: view.id, version: view.version }, 'Dropped a kind');
  }

  async #follow(kind: WatchedKind): Promise<void> {
    const listener = this.#listener;
    if (!listener) return;
    // Not `cache.follow`, which says nothing of an object deleted before its turn to be announced.
    // By then it may have vouched for a dependent.
    kind.cache.onChange((current, previous) => {
      listener.changed(kind.view, current, previous);
    });
    await this.#announce(kind);
  }

  #announce({ view, cache, stop }: WatchedKind): Promise<void> {
    return forEachSliced(cache.list(), ({ metadata }) => {
      if (!stop.signal.aborted) this.#listener?.changed(view, cache.get(metadata), undefined);
    });
  }

  async #announceAfter(kind: WatchedKind): Promise<void> {
    const { cache, stop, awaitedBy } = kind;
    do {
      await Promise.race([cache.synced, pause(this.term.clock, LOADING_POLL_MS, stop.signal)]);
    } while (this.#isLoading(kind));
    const due = [...awaitedBy].flatMap((id) => this.watched.get(id) ?? []);
    awaitedBy.clear();
    for (const dependents of due) await this.#announce(dependents);
  }

  #isLoading(kind: WatchedKind): boolean {
    return !kind.cache.isSynced && !kind.stop.signal.aborted && !this.#failureOf(kind);
  }

  #failureOf({ cache, openedAt }: WatchedKind): string | undefined {
    const isOverdue = !cache.isSynced && this.term.clock.monotonic() - openedAt > FIRST_LIST_MS;
    return cache.failure ?? (isOverdue ? 'its first list has not finished' : undefined);
  }
}

export function cannotList({ id }: View, reason: string): string {
  return `cannot list ${id}: ${reason}`;
}

export function cannotDiscover(apiVersion: string): string {
  return `cannot discover the kinds of ${apiVersion}: mend or delete its APIService`;
}
