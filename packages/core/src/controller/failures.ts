import { hasReason, loggable } from '../client/errors.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { stackOf } from '../telemetry/message-of.js';
import { backoffMs } from '../time/backoff.js';
import type { Clock } from '../time/clock.js';
import { NetworkError } from '../transport/errors.js';

const FIRST_BACKOFF_MS = 5;
const MAX_BACKOFF_MS = 60_000;

/** The keys of one queue that keep failing: how long each waits, and which failures are warned of. */
export class Failures {
  readonly #byKey = new Map<string, { count: number; readonly lasting: LastingFailure }>();
  /** An outage fails every key, so one of them speaks for the rest. */
  readonly #outage = new LastingFailure();

  constructor(
    private readonly context: { readonly logger: Logger; readonly clock: Clock },
    private readonly maxBackoffMs = MAX_BACKOFF_MS,
  ) {}

  countOf(key: string): number {
    return this.#byKey.get(key)?.count ?? 0;
  }

  clear(key: string): void {
    this.#byKey.delete(key);
  }

  /** Logs a failure, and returns how long the key waits for its next try. */
  note(key: string, error: unknown, isStale: boolean): number {
    const { logger, clock } = this.context;
    const record = this.#byKey.get(key) ?? { count: 0, lasting: new LastingFailure(clock) };
    const failures = ++record.count;
    this.#byKey.set(key, record);
    const isUnreachable = error instanceof NetworkError && !error.sent;
    const isRoutine = isStale || isUnreachable || hasReason(error, 'NamespaceTerminating');
    // The 1st, 10th, 100th and so on: an object that always fails must not fill the log.
    const isNews = isRoutine
      ? record.lasting.note(true) === 'warn' &&
        (!isUnreachable || this.#outage.note(false) === 'warn')
      : Number.isInteger(Math.log10(failures));
    logger[isNews ? 'warn' : 'debug'](
      { key, failures, error: loggable(error), ...stackOf(error) },
      'Reconcile failed',
    );
    return backoffMs(failures, { firstMs: FIRST_BACKOFF_MS, maxMs: this.maxBackoffMs });
  }
}
