import type { KubeObject } from '../api/model.js';
import { covers, union } from '../api/shape.js';
import { isMetadataOnly } from '../codec/negotiation.js';
import { onAbort } from '../time/signals.js';
import type { IndexedView } from './cache.js';
import { Informer, type InformerContext } from './informer.js';

interface Borrowed {
  readonly stop: AbortController;
  users: number;
}

/** The informers of one process: one for each resource, holding every field that anyone selected. */
export class Informers {
  /** Those declared in advance, which run even on a standby. */
  readonly standing: readonly Informer[];
  readonly #borrowed = new Map<Informer, Borrowed>();

  constructor(
    views: readonly IndexedView[],
    private readonly context: InformerContext,
  ) {
    const merged = new Map<string, IndexedView>();
    for (const view of views) {
      const known = merged.get(versionedId(view)) ?? view;
      const indexes = [...(known.indexes ?? []), ...(view.indexes ?? [])];
      merged.set(versionedId(view), { ...view, shape: union(known.shape, view.shape), indexes });
    }
    this.standing = [...merged.values()].map((view) => new Informer(view, context));
  }

  get all(): Informer[] {
    return [...this.standing, ...this.#borrowed.keys()];
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.standing.map((informer) => informer.run(signal)));
  }

  /** An informer that has the fields of `view`, which runs at least until `signal` aborts. */
  open<T extends KubeObject>(view: IndexedView<T>, signal: AbortSignal): Informer<T> {
    const informer =
      this.standing.find((one) => serves(one.view, view, isMetadataOnly(view))) ??
      this.#borrow(view, signal);
    return informer as unknown as Informer<T>;
  }

  #borrow(view: IndexedView, signal: AbortSignal): Informer {
    const [informer, loan] =
      [...this.#borrowed].find(([one]) => serves(one.view, view, false)) ?? this.#start(view);
    loan.users++;
    onAbort(signal, () => {
      if (--loan.users > 0) return;
      this.#borrowed.delete(informer);
      loan.stop.abort();
    });
    return informer;
  }

  #start(view: IndexedView): [Informer, Borrowed] {
    const informer = new Informer(view, this.context);
    const loan = { stop: new AbortController(), users: 0 };
    this.#borrowed.set(informer, loan);
    // A turn later, so that its first list also answers a `refresh` from whoever opened it.
    queueMicrotask(() => void informer.run(loan.stop.signal));
    return [informer, loan];
  }
}

export function versionedId({ id, version, onlyName }: IndexedView): string {
  return onlyName === undefined ? `${id}/${version}` : `${id}/${version}/${onlyName}`;
}

function serves(held: IndexedView, wanted: IndexedView, anyVersion: boolean): boolean {
  if (held.onlyName !== wanted.onlyName) return false;
  const sameVersion = anyVersion || held.version === wanted.version;
  return held.id === wanted.id && sameVersion && covers(held.shape, wanted.shape);
}
