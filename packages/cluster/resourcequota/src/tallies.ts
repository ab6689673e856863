import {
  deepEqual,
  forEachSliced,
  keyOf,
  type Clock,
  type KubeObject,
  type View,
  type WatchedKind,
} from '@kcm/core';
import { Tally, type Limits } from './tally.js';

interface Entry {
  readonly kind: WatchedKind;
  readonly tally: Tally;
}

interface QuotaTallies {
  readonly key: string;
  /** By resource id. */
  readonly entries: Map<string, Entry>;
}

/** The tallies of every quota. Each is filled once from the cache, and then follows its changes. */
export class Tallies {
  /** By namespace, then by the quota's uid. */
  readonly #quotas = new Map<string | undefined, Map<string, QuotaTallies>>();

  constructor(private readonly clock: Clock) {}

  /** Returns the keys of the quotas whose usage it changes. */
  record(view: View, current: KubeObject | undefined, previous: KubeObject | undefined): string[] {
    const { namespace, uid = '' } = (current ?? previous)?.metadata ?? {};
    const keys: string[] = [];
    for (const { key, entries } of this.#quotas.get(namespace)?.values() ?? []) {
      const tally = entries.get(view.id)?.tally;
      if (current ? tally?.set(current, this.clock.now()) : tally?.delete(uid)) keys.push(key);
    }
    return keys;
  }

  /** A quota's tally of a kind, as of now. */
  async of({ metadata }: KubeObject, kind: WatchedKind, limits: Limits): Promise<Tally> {
    const { cache, view } = kind;
    const { entries } = this.#ofQuota(metadata);
    const known = entries.get(view.id);
    const isKnown = known?.kind === kind && deepEqual(known.tally.limits, limits);
    const tally = isKnown ? known.tally : new Tally(view, limits);
    entries.set(view.id, { kind, tally });
    const due = isKnown
      ? [...tally.expiries.values()].flatMap(({ object, at }) =>
          at <= this.clock.now() ? object : [],
        )
      : cache.list(metadata.namespace).map((object) => object.metadata);
    await forEachSliced(due, (at) => {
      const object = cache.get(at);
      if (object) tally.set(object, this.clock.now());
    });
    return tally;
  }

  /** Drops a quota's tallies of the kinds that it no longer limits. */
  keepOnly({ metadata: { namespace, uid } }: KubeObject, ids: { has(id: string): boolean }): void {
    const quotas = this.#quotas.get(namespace);
    const entries = quotas?.get(uid)?.entries;
    if (!quotas || !entries) return;
    for (const id of entries.keys()) if (!ids.has(id)) entries.delete(id);
    if (entries.size === 0) quotas.delete(uid);
    if (quotas.size === 0) this.#quotas.delete(namespace);
  }

  #ofQuota(metadata: KubeObject['metadata']): QuotaTallies {
    const quotas = this.#quotas.get(metadata.namespace) ?? new Map<string, QuotaTallies>();
    const found = quotas.get(metadata.uid) ?? { key: keyOf(metadata), entries: new Map() };
    this.#quotas.set(metadata.namespace, quotas.set(metadata.uid, found));
    return found;
  }
}
