import { keyOf } from '../api/keys.js';
import type { ObjectName } from '../api/model.js';
import type { UnreadableObject } from '../codec/codec.js';
import type { Logger } from '../telemetry/logger.js';

/** The objects of one kind that exist but cannot be decoded. Each is warned of once. */
export class UnreadableObjects {
  readonly #objects = new Map<string, UnreadableObject>();

  constructor(private readonly logger: Logger) {}

  /** A sentence for each, which names it. */
  get messages(): string[] {
    return [...this.#objects.values()].map(({ message }) => message);
  }

  get(at: ObjectName): UnreadableObject | undefined {
    return this.#objects.size > 0 ? this.#objects.get(keyOf(at)) : undefined;
  }

  /** One that may bear on an object of this namespace: it is in the same, or either is in none. */
  beside(namespace: string | undefined): UnreadableObject | undefined {
    for (const object of this.#objects.values()) {
      const { name, namespace: its } = object.metadata;
      // Nothing can refer to an item without a name.
      if (name && (!namespace || !its || its === namespace)) return object;
    }
    return undefined;
  }

  add(object: UnreadableObject): void {
    const key = keyOf(object.metadata);
    if (!this.#objects.has(key)) {
      this.logger.warn({ key, error: object.problem }, 'Cannot decode an object');
    }
    this.#objects.set(key, object);
  }

  delete(at: ObjectName): void {
    if (this.#objects.size > 0) this.#objects.delete(keyOf(at));
  }

  replace(objects: readonly UnreadableObject[]): void {
    const keys = new Set(objects.map(({ metadata }) => keyOf(metadata)));
    for (const key of this.#objects.keys()) if (!keys.has(key)) this.#objects.delete(key);
    for (const object of objects) this.add(object);
  }
}
