import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { systemClock } from '../time/clock.js';
import { childOf, finishesWithin } from '../time/signals.js';
import type { IndexedView } from './cache.js';
import type { Informer } from './informer.js';

/** A kind that answers more slowly than this must not hold up another's first list. */
const PATIENCE_MS = 1000;

/**
 * Says that a view's fields are of no use until the cluster has an object of `kind`, which the
 * controller must also watch. A shared cache goes without them until then, and the controller
 * reconciles nothing before it has been listed again with them. Listeners may see objects without them.
 */
export function neededOnlyWith<T extends KubeObject>(
  view: IndexedView<T>,
  kind: View,
): IndexedView<T> {
  return { ...view, neededOnlyWith: kind.id };
}

/** The fields of one such view, which `informer` decodes once any of `causes` has an object. */
export class DeferredFields {
  /** Resolves when the informer's store has them. */
  readonly stored: Promise<void>;
  readonly #needed = childOf(undefined);

  constructor(
    readonly informer: Informer,
    { shape }: IndexedView,
    private readonly causes: readonly Informer[],
  ) {
    this.stored = new Promise((resolve) => {
      const onObject = (): void => {
        this.#needed.abort();
        resolve(informer.widen(shape));
      };
      for (const { subscribers, view } of causes) {
        void subscribers.add(view.shape, onObject, this.#needed.signal, []);
      }
    });
  }

  get isNeeded(): boolean {
    return this.#needed.signal.aborted;
  }

  /** Resolves when it is known whether they are needed now, so that the first list need not be repeated. */
  async decided(): Promise<void> {
    const listed = Promise.all(this.causes.map((cause) => cause.refresh()));
    await finishesWithin(systemClock, PATIENCE_MS, listed);
  }
}
