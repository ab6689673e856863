import type { KubeObject } from '../api/model.js';
import type { Shape } from '../api/shape.js';
import { onAbort } from '../time/signals.js';
import { forEachSliced } from '../time/time-slice.js';
import type { Listener, ListenerOptions } from './cache.js';
import { Difference } from './difference.js';

interface Subscriber<T> extends Pick<ListenerOptions, 'onlyWith'> {
  readonly shape: Shape;
  readonly listener: Listener<T>;
  readonly signal: AbortSignal;
  /** The objects that were there when it subscribed, and that it has not yet heard of. */
  readonly unannounced: Set<T>;
}

/** The listeners of one informer, each of which hears only of the fields that it selected. */
export class Subscribers<T extends KubeObject> {
  /** How often a listener has been called. */
  calls = 0;
  #all: readonly Subscriber<T>[] = [];

  get isEmpty(): boolean {
    return this.#all.length === 0;
  }

  /** Whether some listener has yet to hear of an object that was there before it. */
  get areAnnouncing(): boolean {
    return this.#all.some(({ unannounced }) => unannounced.size > 0);
  }

  /** Adds a listener, which must not throw, until `signal` aborts. Resolves when it has heard of everything in `present`. */
  async add(
    shape: Shape,
    listener: Listener<T>,
    signal: AbortSignal,
    present: Iterable<T>,
    onlyWith?: ListenerOptions['onlyWith'],
  ): Promise<void> {
    const subscriber = {
      shape: withoutVersion(shape),
      listener,
      signal,
      onlyWith,
      unannounced: new Set(present),
    };
    this.#all = [...this.#all, subscriber];
    onAbort(signal, () => (this.#all = this.#all.filter((other) => other !== subscriber)));
    await forEachSliced(subscriber.unannounced, (object) => {
      subscriber.unannounced.delete(object);
      this.#call(subscriber, object, undefined);
    });
  }

  /** Tells those who are subscribers now; later ones find the change in the store. */
  notifier(): (current?: T, previous?: T, difference?: Difference) => void {
    const subscribers = this.#all;
    return (
      current,
      previous,
      difference = current && previous && new Difference(current, previous),
    ) => {
      for (const subscriber of subscribers) this.#notify(subscriber, current, previous, difference);
    };
  }

  #notify(subscriber: Subscriber<T>, current?: T, stored?: T, difference?: Difference): void {
    const { unannounced } = subscriber;
    const isUnannounced = stored && unannounced.size > 0 && unannounced.delete(stored);
    if (subscriber.onlyWith?.size === 0) return;
    const previous = isUnannounced ? undefined : stored;
    if (!current || !previous) {
      if (current ?? previous) this.#call(subscriber, current, previous);
    } else if (current.metadata.uid !== previous.metadata.uid) {
      this.#call(subscriber, undefined, previous);
      this.#call(subscriber, current, undefined);
    } else if (difference?.touches(subscriber.shape)) {
      this.#call(subscriber, current, previous);
    }
  }

  #call(
    { listener, signal }: Subscriber<T>,
    current: T | undefined,
    previous: T | undefined,
  ): void {
    if (signal.aborted) return;
    this.calls++;
    listener(current, previous);
  }
}

/** A projection's version alone is no news. A whole object's is, since the next PUT needs it. */
export function withoutVersion(shape: Shape): Shape {
  const metadata = shape.fields?.get('metadata');
  if (!shape.fields || !metadata) return shape;
  const fields = new Map(metadata.fields);
  const kept = fields.delete('resourceVersion') ? { fields } : metadata;
  return { fields: new Map(shape.fields).set('metadata', kept) };
}
