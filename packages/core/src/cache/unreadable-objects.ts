import { keyOf } from '../api/keys.js';
import type { ObjectName } from '../api/model.js';
import type { UnreadableObject } from '../codec/codec.js';
import type { Logger } from '../telemetry/logger.js';

/** The objects of one kind that exist but cannot be decoded. Each is warned of once. */
export class UnreadableObjects {
  readonly #messages = new Map<string, string>();

  constructor(private readonly logger: Logger) {}

  /** A sentence for each, which names it. */
  get messages(): string[] {
    return [...this.#messages.values()];
  }

  add({ metadata, problem, message }: UnreadableObject): void {
    const key = keyOf(metadata);
    if (!this.#messages.has(key)) {
      this.logger.warn({ key, error: problem }, 'Cannot decode an object');
    }
    this.#messages.set(key, message);
  }

  delete(at: ObjectName): void {
    if (this.#messages.size > 0) this.#messages.delete(keyOf(at));
  }

  replace(objects: readonly UnreadableObject[]): void {
    const keys = new Set(objects.map(({ metadata }) => keyOf(metadata)));
    for (const key of this.#messages.keys()) if (!keys.has(key)) this.#messages.delete(key);
    for (const object of objects) this.add(object);
  }
}
