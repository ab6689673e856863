import { randomInt } from 'node:crypto';
import { Events } from '../api/built-in.js';
import type { Model } from '../api/model.js';
import { Client } from '../client/client.js';
import { ApiError, isAbsent, loggable, hasReason } from '../client/errors.js';
import type { ClientPolicy } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { jittered } from '../time/backoff.js';
import { systemClock } from '../time/clock.js';
import { pause } from '../time/signals.js';
import { timestamp } from '../time/timestamp.js';
import type { Occurrence, Series } from './event-series.js';

const MOST_PENDING = 1000;
/** With this many unsent, each would be old when read, so they give way at the rate limit. */
const FLOOD = 100;
const LONGEST_NAME_PREFIX = 236;
const MOST_TRIES = 5;
const RETRY_MS = 4000;
const Stored = Events.select();

export interface OutboxContext {
  /** The `From` column of `kubectl describe`. */
  readonly component: string;
  readonly rest: Rest;
  readonly policy: ClientPolicy;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  readonly isNamespaceTerminating?: (name?: string) => boolean;
  /** Hears the name of each event just before it is created. */
  readonly onOwnEvent?: (name: string) => void;
}

interface Pending {
  readonly involvedObject: Model<'V1ObjectReference'>;
  readonly type: Occurrence['type'];
  readonly reason: string;
}

/** Writes events one at a time. What happens again before it is written costs no further write. */
export class EventOutbox {
  readonly #pending = new Map<Series, Pending>();
  readonly #lasting = new LastingFailure();
  #sending = false;

  constructor(private readonly context: OutboxContext) {}

  add(series: Series, pending: Pending): void {
    this.#pending.set(series, pending);
    if (this.#pending.size > MOST_PENDING) {
      const [oldest = series] = this.#pending.keys();
      this.#pending.delete(oldest);
    }
    if (!this.#sending) void this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    this.#sending = true;
    for (const [series, pending] of this.#pending) {
      this.#pending.delete(series);
      await this.#sendPatiently(series, pending);
    }
    this.#sending = false;
  }

  async #sendPatiently(series: Series, pending: Pending): Promise<void> {
    const { signal, logger } = this.context;
    for (let tries = 1; tries <= MOST_TRIES && !signal.aborted; tries++) {
      try {
        await this.#send(series, pending);
        this.#lasting.clear();
        return;
      } catch (error) {
        const { kind, namespace, name } = pending.involvedObject;
        // An outage has its own line, and a namespace that is going takes no events.
        const isRefusal =
          error instanceof ApiError &&
          error.code !== 404 &&
          !hasReason(error, 'NamespaceTerminating');
        logger[isRefusal ? this.#lasting.note(true) : 'debug'](
          { kind, namespace, name, reason: pending.reason, error: loggable(error) },
          'Cannot write an event',
        );
        if (error instanceof ApiError) return;
        await pause(systemClock, jittered(RETRY_MS), signal);
      }
    }
  }

  async #send(series: Series, pending: Pending): Promise<void> {
    const { rest, policy, component } = this.context;
    const client = new Client(rest, { ...policy, background: this.#pending.size >= FLOOD });
    const { namespace = 'default', name: subject = '' } = pending.involvedObject;
    if (!series.stored && this.context.isNamespaceTerminating?.(namespace)) return;
    const name = (series.name ??= eventName(subject, series.firstAt));
    const latest = {
      count: series.count,
      message: series.message,
      lastTimestamp: timestamp(series.lastAt),
    };
    try {
      if (series.stored) await client.patch(Stored, { namespace, name }, latest);
      else {
        const origin = { source: { component }, reportingComponent: component };
        const firstTimestamp = timestamp(series.firstAt);
        this.context.onOwnEvent?.(name);
        await client.create(
          Events,
          {
            metadata: { namespace, name },
            ...pending,
            ...origin,
            firstTimestamp,
            ...latest,
          },
          { answer: Stored },
        );
      }
      series.stored = true;
    } catch (error) {
      // Events expire after an hour, and a create whose answer was lost has still happened.
      const hasExpired = series.stored && isAbsent(error, name);
      if (!hasExpired && !hasReason(error, 'AlreadyExists')) throw error;
      series.stored = !hasExpired;
      await this.#send(series, pending);
    }
  }
}

/** Names sort by time, as Go's do. */
function eventName(subject: string, epochMs: number): string {
  const prefix = subject.slice(0, LONGEST_NAME_PREFIX).replace(/[.-]+$/, '');
  const random = randomInt(16 ** 5)
    .toString(16)
    .padStart(5, '0');
  return `${prefix}.${Math.floor(epochMs).toString(16)}${random}`;
}
