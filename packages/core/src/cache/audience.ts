import type { KubeObject } from '../api/model.js';
import { agree, type Shape } from '../api/shape.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { onAbort } from '../time/signals.js';
import { forEachSliced } from '../time/time-slice.js';
import type { Listener } from './cache.js';

interface Member<T> {
  readonly shape: Shape;
  readonly listener: Listener<T>;
  readonly signal: AbortSignal;
  /** The objects that were there when it joined, and that it has not yet heard of. */
  readonly unannounced: Set<T>;
}

/** The listeners of one informer, each of which hears only of the fields that it selected. */
export class Audience<T extends KubeObject> {
  #members: readonly Member<T>[] = [];

  constructor(private readonly logger: Logger) {}

  get isEmpty(): boolean {
    return this.#members.length === 0;
  }

  /** Adds a listener until `signal` aborts. Resolves when it has heard of everything in `present`. */
  async join(
    shape: Shape,
    listener: Listener<T>,
    signal: AbortSignal,
    present: Iterable<T>,
  ): Promise<void> {
    const member = {
      shape: withoutVersion(shape),
      listener,
      signal,
      unannounced: new Set(present),
    };
    this.#members = [...this.#members, member];
    onAbort(signal, () => (this.#members = this.#members.filter((other) => other !== member)));
    await forEachSliced(member.unannounced, (object) => {
      member.unannounced.delete(object);
      this.#call(member, object, undefined);
    });
  }

  /**
   * Tells those who are members now; later ones find the change in the store. `isNews` is false when
   * only the version has changed.
   */
  teller(): (current: T | undefined, previous: T | undefined, isNews?: boolean) => void {
    const members = this.#members;
    return (current, previous, isNews = true) => {
      for (const member of members) {
        if (isNews || member.unannounced.size > 0) this.#tell(member, current, previous);
      }
    };
  }

  #tell(member: Member<T>, current: T | undefined, stored: T | undefined): void {
    const previous = stored && member.unannounced.delete(stored) ? undefined : stored;
    if (!current || !previous) {
      if (current ?? previous) this.#call(member, current, previous);
    } else if (current.metadata.uid !== previous.metadata.uid) {
      this.#call(member, undefined, previous);
      this.#call(member, current, undefined);
    } else if (!agree(member.shape, current, previous)) {
      this.#call(member, current, previous);
    }
  }

  #call({ listener, signal }: Member<T>, current: T | undefined, previous: T | undefined): void {
    try {
      if (!signal.aborted) listener(current, previous);
    } catch (error) {
      const { namespace, name } = (current ?? previous)?.metadata ?? {};
      this.logger.error({ namespace, name, error: messageOf(error) }, 'A cache listener threw');
    }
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
