import { parseKey } from '../api/keys.js';
import type { View } from '../api/resource.js';
import { loggable, refusedFor } from '../client/errors.js';
import type { ClientPolicy } from '../client/reader.js';
import { Workers, type Finish } from '../queue/workers.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Metrics } from '../telemetry/metrics.js';
import { backoffMs } from '../time/backoff.js';
import type { Clock } from '../time/clock.js';
import { NetworkError } from '../transport/errors.js';
import { Api, type ApiContext } from './api.js';
import { Decisions } from './decisions.js';
import type { Explanation } from './explanation.js';
import { Journal } from './journal.js';

const FIRST_BACKOFF_MS = 5;
const MAX_BACKOFF_MS = 60_000;
const WORKERS = 5;
const MOST_NOTES = 20;

/** Return nothing when done, `requeueAfterMs` to be called again by then, and throw for back-off. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- so that a reconcile needs no `return`
export type Outcome = { readonly requeueAfterMs?: number } | undefined | void;

/** What one reconcile is given. */
export interface Pass {
  readonly api: Api;
  /** When it began, in milliseconds since the epoch. */
  readonly now: number;
  /** Notes what was decided and why, in a plain sentence, for `explain`. */
  readonly explain: (note: string) => void;
}

export interface QueueSpec {
  /** The `name` label of its work-queue metrics. */
  readonly name: string;
  /** Default: 5. */
  readonly workers?: number;
  /** Failures back off from 5 ms up to this. Default: a minute. */
  readonly maxBackoffMs?: number;
  /** Begins on a lone key ahead of other queues that the same event woke. For writes that traffic waits on. */
  readonly isEager?: boolean;
  /** Set it if the keys are `keyOf` objects of this kind, and `explain` finds them. */
  readonly for?: View;
  /** Lets `explain` forget a key. Default: whether the cache of `for` lacks it. */
  readonly isGone?: (key: string) => boolean;
  /** Groups keys whose requests may hang together, so that they hold up no others. Default: the namespace. */
  readonly laneOf?: (key: string) => string;
  readonly reconcile: (key: string, pass: Pass) => Promise<Outcome> | Outcome;
}

/** Keys to reconcile. A key waits once however often it is added, and never runs twice at a time. */
export interface Queue {
  /** @param background Lets other keys go first, as a check of everything at start-up should. */
  add(key: string, background?: boolean): void;
  /** The earliest time wins, and any reconcile of the key before then cancels it. */
  addAfter(key: string, delayMs: number): void;
  explain(key: string): Explanation;
}

export interface ReconcilerContext extends ApiContext {
  readonly policy: ClientPolicy;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly signal: AbortSignal;
}

/** Runs the reconciles of one queue, and deals with what each returns or throws. */
export class Reconciler implements Queue {
  readonly workers: Workers;
  readonly #failures = new Map<string, number>();
  /** When each running reconcile last called the API. */
  readonly #activeAt = new Map<string, number>();
  readonly #parked = new Set<string>();
  readonly #decisions = new Decisions((key) => this.#isGone(key));

  constructor(
    readonly spec: QueueSpec,
    private readonly context: ReconcilerContext,
  ) {
    const {
      name,
      workers: count = WORKERS,
      laneOf = (key: string) => parseKey(key).namespace ?? key,
    } = spec;
    this.workers = new Workers({
      ...context,
      name,
      count,
      isEager: spec.isEager,
      laneOf,
      work: (key, stall) => this.#work(key, stall),
    });
  }

  add(key: string, background?: boolean): void {
    this.workers.queue.add(key, background);
  }

  addAfter(key: string, delayMs: number): void {
    this.workers.queue.addAfter(key, delayMs);
  }

  explain(key: string): Explanation {
    const { queue } = this.workers;
    const state = this.#activeAt.has(key)
      ? 'running'
      : this.#parked.has(key)
        ? 'parked'
        : queue.has(key)
          ? 'queued'
          : 'idle';
    return {
      controller: this.context.controller,
      state,
      dueInMs: queue.dueInMs(key),
      failures: this.#failures.get(key) ?? 0,
      ...(this.#decisions.get(key) ?? { notes: [], writes: [], writeCount: 0 }),
    };
  }

  /** The keys whose reconciles have run for this long without calling the API. */
  silentFor(durationMs: number): string[] {
    const since = this.context.clock.monotonic() - durationMs;
    return [...this.#activeAt].flatMap(([key, at]) => (at <= since ? [key] : []));
  }

  #isGone(key: string): boolean {
    const { for: view, isGone } = this.spec;
    if (this.workers.queue.dueInMs(key) !== undefined) return false;
    if (isGone) return isGone(key);
    const informer = view && this.context.informerFor(view);
    return informer !== undefined && !informer.store.get(parseKey(key));
  }

  async #work(key: string, onStall: () => void): Promise<Finish> {
    const { clock, policy } = this.context;
    const journal = new Journal();
    const notes: string[] = [];
    const now = clock.now();
    const authorize: ClientPolicy['authorize'] = (verb, target) => {
      if (this.#activeAt.has(key)) this.#activeAt.set(key, clock.monotonic());
      policy.authorize?.(verb, target);
    };
    const api = new Api(this.context, { ...policy, authorize, onStall }, journal);
    const explain = (note: string): void => {
      if (notes.length < MOST_NOTES) notes.push(note);
    };
    let error: string | undefined;
    this.#activeAt.set(key, clock.monotonic());
    try {
      const outcome = await this.spec.reconcile(key, { api, now, explain });
      this.#failures.delete(key);
      if (outcome?.requeueAfterMs !== undefined) this.addAfter(key, outcome.requeueAfterMs);
    } catch (thrown) {
      error = messageOf(thrown);
      this.#failed(key, thrown, journal.isStale(thrown));
    }
    const { parkedUntil } = await journal.close();
    const { writes, writeCount, mustRepeat } = journal;
    if (mustRepeat) this.add(key);
    this.#activeAt.delete(key);
    this.#decisions.set(key, { decidedAt: now, notes, writes, writeCount, error });
    if (writeCount > 0) this.context.logger.debug({ key, writes, writeCount }, 'Wrote');
    if (!parkedUntil) return {};
    this.#parked.add(key);
    return { parkedUntil: parkedUntil.then(() => this.#parked.delete(key)) };
  }

  #failed(key: string, error: unknown, isStale: boolean): void {
    const { logger, signal } = this.context;
    if (signal.aborted) return;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    const maxMs = this.spec.maxBackoffMs ?? MAX_BACKOFF_MS;
    this.#failures.set(key, failures);
    this.workers.metrics.retries.inc();
    this.addAfter(key, backoffMs(failures, { firstMs: FIRST_BACKOFF_MS, maxMs }));
    const isUnreachable = error instanceof NetworkError && !error.sent;
    const isRoutine = isStale || isUnreachable || refusedFor(error, 'NamespaceTerminating');
    // The 1st, 10th, 100th and so on: an object that always fails must not fill the log.
    const isNews = !isRoutine && Number.isInteger(Math.log10(failures));
    logger[isNews ? 'warn' : 'debug'](
      { key, failures, error: loggable(error) },
      'Reconcile failed',
    );
  }
}
