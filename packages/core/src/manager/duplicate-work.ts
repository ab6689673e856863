import { Events } from '../api/built-in.js';
import { groupOf } from '../api/resource.js';
import type { Reader } from '../client/reader.js';
import type { Controller } from '../controller/controller.js';
import type { Problem } from '../controller/explanation.js';
import { memo } from '../controller/memo.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Metrics } from '../telemetry/metrics.js';
import { systemClock } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import { pause } from '../time/signals.js';

/** How long health shows a sighting, and how often the log repeats one. */
const REMEMBERED_MS = 600_000;
const REOPEN_MS = 1000;
const RETRY_MS = 30_000;
const MOST_UNSEEN_EVENTS = 10_000;
/** A selector cannot name the sources that we want, but it can leave out those of most events. */
const FIELD_SELECTOR = 'source!=kubelet,source!=default-scheduler';

const Reports = Events.select('source', 'involvedObject', 'reason', 'firstTimestamp');

interface Sighting {
  readonly evidence: string;
  readonly at: number;
  readonly warnedAt: number;
}

interface Context {
  readonly controllers: readonly Controller[];
  readonly logger: Logger;
  readonly metrics: Metrics;
}

/**
 * Notices another program that runs one of our controllers, by a new event that bears the controller's
 * name, is about a kind that it watches, and is not ours. People and other controllers write no such event.
 */
export class DuplicateWork {
  readonly #ownEvents = memo<object>(MOST_UNSEEN_EVENTS);
  readonly #sightings = new Map<string, Sighting>();
  readonly #counter;

  constructor(private readonly context: Context) {
    this.#counter = context.metrics.counter({
      name: 'controller_manager_duplicate_work_total',
      help: 'Events that show another program doing the work of a controller that runs here.',
      labelNames: ['controller'],
    });
    for (const { name, eventSource } of context.controllers) {
      if (eventSource) this.#counter.inc({ controller: name }, 0);
    }
  }

  readonly onOwnEvent = (name: string): void => {
    this.#ownEvents.set(name, this);
  };

  problems(): Problem[] {
    return [...this.#sightings].flatMap(([source, { evidence, at }]) => {
      const ageMs = Math.round((performance.now() - at) / 1000) * 1000;
      const message = `another program also runs this controller: it recorded ${evidence} ${formatDuration(ageMs)} ago`;
      return ageMs < REMEMBERED_MS
        ? [{ source, message, restartHelps: false, isContained: true }]
        : [];
    });
  }

  /** Watches until `signal` aborts. It keeps no event, and one that falls between two watches is no loss. */
  async run(reader: Reader, signal: AbortSignal): Promise<void> {
    if (!this.context.controllers.some(({ eventSource }) => eventSource)) return;
    const startedAt = Date.now();
    const lasting = new LastingFailure();
    const onOpen = lasting.clear.bind(lasting);
    const isStopped = (): boolean => signal.aborted;
    while (!isStopped()) {
      try {
        const { resourceVersion } = await reader.list(Reports, { limit: 1 });
        const options = { resourceVersion, fieldSelector: FIELD_SELECTOR, signal, onOpen };
        await reader.watch(Reports, options, (change) => {
          if (change.type !== 'ADDED') return;
          const {
            metadata,
            source,
            involvedObject,
            reason = '',
            firstTimestamp = '',
          } = change.object;
          // The last leader's events may still be on their way.
          if (this.#ownEvents.delete(metadata.name) || !(Date.parse(firstTimestamp) >= startedAt))
            return;
          const { apiVersion = '', kind, namespace, name = '' } = involvedObject;
          const controller = this.#controllerOf(source?.component, groupOf(apiVersion), kind);
          const key = namespace ? `${namespace}/${name}` : name;
          if (controller) this.#note(controller, `${reason} on ${String(kind)} ${key}`);
        });
        await pause(systemClock, REOPEN_MS, signal);
      } catch (error) {
        if (isStopped()) return;
        this.context.logger[lasting.note(true)](
          { error: messageOf(error) },
          'Cannot watch events, so another program that runs these controllers would go unnoticed',
        );
        await pause(systemClock, RETRY_MS, signal);
      }
    }
  }

  /** Some operators borrow a controller's name for events about kinds of their own. */
  #controllerOf(component: string | undefined, group: string, kind?: string): string | undefined {
    return this.context.controllers.find(
      ({ eventSource, watches }) =>
        eventSource === component &&
        Object.values(watches).some((view) => view.kind === kind && view.group === group),
    )?.name;
  }

  #note(controller: string, evidence: string): void {
    this.#counter.inc({ controller });
    const at = performance.now();
    const { warnedAt = -Infinity } = this.#sightings.get(controller) ?? {};
    const mustWarn = at - warnedAt >= REMEMBERED_MS;
    this.#sightings.set(controller, { evidence, at, warnedAt: mustWarn ? at : warnedAt });
    if (!mustWarn) return;
    this.context.logger.warn(
      { controller, evidence },
      'Another program also runs this controller, and the two will fight: turn it off in one of them',
    );
  }
}
