import { keyOf } from '../api/keys.js';
import type { KubeObject } from '../api/model.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf, stackOf } from '../telemetry/message-of.js';
import type { Metrics } from '../telemetry/metrics.js';

/** A function of a controller's that a cache calls. */
export interface Callback {
  readonly controller: string;
  readonly kind: 'index' | 'listener';
}

export interface CallbackError extends Callback {
  readonly key: string;
  readonly message: string;
}

/** The objects of one resource that a callback threw on, each until it passes or is deleted. */
export class CallbackErrors {
  readonly #byKey = new Map<string, Map<Callback, string>>();

  constructor(
    private readonly resource: string,
    private readonly logger: Logger,
    private readonly metrics: Metrics,
  ) {}

  threw(callback: Callback, { metadata }: KubeObject, error: unknown): void {
    const key = keyOf(metadata);
    const errors = this.#byKey.get(key) ?? new Map<Callback, string>();
    const { controller, kind } = callback;
    const message = messageOf(error);
    if (!errors.has(callback)) {
      this.logger.error(
        { controller, key, error: message, ...stackOf(error) },
        `A cache ${kind} threw`,
      );
    }
    this.#byKey.set(key, errors.set(callback, message));
    this.metrics
      .counter({
        name: 'controller_callback_errors_total',
        help: "Times that a controller's index, relation, predicate or listener threw.",
        labelNames: ['controller', 'resource', 'callback'],
      })
      .inc({ controller, resource: this.resource, callback: kind });
  }

  passed(callback: Callback, { metadata }: KubeObject): void {
    if (this.#byKey.size === 0) return;
    const key = keyOf(metadata);
    const errors = this.#byKey.get(key);
    if (errors?.delete(callback) && errors.size === 0) this.#byKey.delete(key);
  }

  /** Drops the errors about an object that has gone. */
  forget({ metadata }: KubeObject): void {
    if (this.#byKey.size > 0) this.#byKey.delete(keyOf(metadata));
  }

  /** Drops the errors of a callback that is no longer called. */
  retire(callback: Callback): void {
    for (const [key, errors] of this.#byKey) {
      if (errors.delete(callback) && errors.size === 0) this.#byKey.delete(key);
    }
  }

  list(): CallbackError[] {
    return [...this.#byKey].flatMap(([key, errors]) =>
      [...errors].map(([callback, message]) => ({ ...callback, key, message })),
    );
  }
}
