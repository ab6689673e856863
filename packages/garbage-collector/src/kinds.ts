import {
  childOf,
  forEachSliced,
  indexed,
  type Cache,
  type DiscoveredResource,
  type KubeObject,
  type Term,
  type View,
} from '@kcm/core';
import { Catalog, signatureOf } from './catalog.js';
import { byOwner, orphaningByNamespace, type GraphSource, type Vertex } from './graph.js';

/** A first list that takes longer counts as failing, so that nothing waits for it for ever. */
const FIRST_LIST_MS = 30_000;

export interface WatchedKind {
  readonly view: View;
  readonly cache: Cache<KubeObject>;
  readonly signature: string;
  readonly openedAt: number;
  readonly stop: AbortController;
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
    return [...this.watched.values()].some(
      (kind) => !kind.cache.isSynced && !this.#failureOf(kind),
    );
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
    const kind = { view, cache, stop, signature, openedAt: term.clock.monotonic() };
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

  async #follow({ view, cache, stop }: WatchedKind): Promise<void> {
    const listener = this.#listener;
    if (!listener) return;
    // Not `cache.follow`, which says nothing of an object deleted before its turn to be announced.
    // By then it may have vouched for a dependent.
    cache.onChange((current, previous) => {
      listener.changed(view, current, previous);
    });
    await forEachSliced(cache.list(), ({ metadata }) => {
      if (!stop.signal.aborted) listener.changed(view, cache.get(metadata), undefined);
    });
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
