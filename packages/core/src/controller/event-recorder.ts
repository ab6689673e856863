import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { Clock } from '../time/clock.js';
import { EventOutbox, type OutboxContext } from './event-outbox.js';
import { EventSeries, type Occurrence } from './event-series.js';

const LONGEST_MESSAGE = 4096;

/** Tells people what happened to an object. A call returns at once, and never fails. */
export interface EventRecorder {
  normal(resource: View, object: KubeObject, reason: string, message: string): void;
  warning(resource: View, object: KubeObject, reason: string, message: string): void;
}

export const noEvents: EventRecorder = { normal: () => undefined, warning: () => undefined };

/** Folds occurrences into events. Warnings are sent apart, so that none waits behind good news. */
export class EventWriter implements EventRecorder {
  readonly #series = new EventSeries();
  readonly #outboxes: Record<Occurrence['type'], EventOutbox>;

  constructor(private readonly context: OutboxContext & { readonly clock: Clock }) {
    this.#outboxes = { Normal: new EventOutbox(context), Warning: new EventOutbox(context) };
  }

  normal(resource: View, object: KubeObject, reason: string, message: string): void {
    this.#record(resource, object, { type: 'Normal', reason, message });
  }

  warning(resource: View, object: KubeObject, reason: string, message: string): void {
    this.#record(resource, object, { type: 'Warning', reason, message });
  }

  #record(
    { apiVersion, kind }: View,
    { metadata }: KubeObject,
    what: Omit<Occurrence, 'subject'>,
  ): void {
    const { namespace, name, uid, resourceVersion } = metadata;
    const { type, reason } = what;
    const message = what.message.slice(0, LONGEST_MESSAGE);
    const series = this.#series.add(
      { subject: uid, type, reason, message },
      this.context.clock.now(),
    );
    if (!series) return;
    const involvedObject = { apiVersion, kind, namespace, name, uid, resourceVersion };
    this.#outboxes[type].add(series, { involvedObject, type, reason });
  }
}
