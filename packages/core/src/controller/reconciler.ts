import { parseKey } from '../api/keys.js';
import type { View } from '../api/resource.js';
import { loggable, hasReason } from '../client/errors.js';
import type { ClientPolicy } from '../client/reader.js';
import { Schedule } from '../queue/schedule.js';
import { Workers, type Finish } from '../queue/workers.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Metrics } from '../telemetry/metrics.js';
import { backoffMs } from '../time/backoff.js';
import type { Clock } from '../time/clock.js';
import { NetworkError } from '../transport/errors.js';
import { Api, type ApiContext } from './api.js';
import { Decisions } from './decisions.js';
import type { Explanation } from './explanation.js';
import type { HeadStart } from './head-start.js';
import { Journal } from './journal.js';
import type { Trigger } from './triggers.js';
import { Waits } from './waits.js';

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
  /** Has the key reconciled again by then, however this reconcile ends. */
  readonly requeueAfter: (delayMs: number) => void;
  /**
   * Puts off something that may wait, such as a status: it requeues the key and returns true. With
   * no delay, or in a dry run, it returns false, and the thing is done now.
   */
  readonly defer: (delayMs: number) => boolean;
  /**
   * Whether every reconcile of this key has asked under this name for `durationMs`, as for a grace
   * period. Until then it requeues the key for that moment. A dry run does not wait.
   */
  readonly hasWaited: (name: string, durationMs: number) => boolean;
  /** Resolves when the reconciles of eager queues that are under way have ended, or after 5 ms, so that their writes go first. */
  readonly yieldToEagerQueues: () => Promise<void>;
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
  /** What wakes it: see `on`. */
  readonly triggers?: readonly Trigger[];
  /** Reconciles each key once in this period, until it is gone. Keys are spread evenly over it. */
  readonly resyncMs?: number;
  /** Has keys that are added in the background, as at the start, wait for their turn in `resyncMs`. */
  readonly startsOnSchedule?: boolean;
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
  readonly headStart: HeadStart;
}

/** Runs the reconciles of one queue, and deals with what each returns or throws. */
export class Reconciler implements Queue {
  readonly workers: Workers;
  readonly #failures = new Map<string, { count: number; readonly lasting: LastingFailure }>();
  /** An outage fails every key, so one of them speaks for the rest. */
  readonly #outage = new LastingFailure();
  /** When each running reconcile last called the API. */
  readonly #activeAt = new Map<string, number>();
  readonly #parked = new Set<string>();
  readonly #decisions = new Decisions(
    (key) => this.workers.queue.dueInMs(key) === undefined && this.#isGone(key),
  );
  readonly #waits = new Waits();
  readonly #schedule?: Schedule;

  constructor(
    readonly spec: QueueSpec,
    private readonly context: ReconcilerContext,
  ) {
    const { name, workers: count = WORKERS } = spec;
    this.workers = new Workers({
      ...context,
      name,
      count,
      isEager: spec.isEager,
      laneOf: (key) => this.#laneOf(key),
      work: (key, stall) => {
        const work = this.#work(key, stall);
        if (spec.isEager) context.headStart.giveTo(work);
        return work;
      },
    });
    // Spread over the period, the reconciles of a dry run would never all be at rest.
    if (spec.resyncMs && !context.dryRun) {
      this.#schedule = new Schedule(spec.resyncMs, context.clock.monotonic());
    }
  }

  add(key: string, background?: boolean): void {
    if (background && this.spec.startsOnSchedule && this.#schedule) {
      const { origin } = this.#schedule;
      this.addAfter(key, this.#schedule.nextAt(key, origin) - this.context.clock.monotonic());
    } else this.workers.queue.add(key, background);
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
      failures: this.#failures.get(key)?.count ?? 0,
      ...(this.#decisions.get(key) ?? { notes: [], writes: [], writeCount: 0 }),
    };
  }

  /** The keys whose reconciles have run for this long without calling the API. */
  silentFor(durationMs: number): string[] {
    const since = this.context.clock.monotonic() - durationMs;
    return [...this.#activeAt].flatMap(([key, at]) => (at <= since ? [key] : []));
  }

  #laneOf(key: string): string {
    try {
      return this.spec.laneOf?.(key) ?? parseKey(key).namespace ?? key;
    } catch (error) {
      this.context.logger.warn(
        { key, error: messageOf(error) },
        'laneOf threw, so the key has a lane of its own',
      );
      return key;
    }
  }

  #isGone(key: string): boolean {
    const { for: view, isGone } = this.spec;
    if (isGone) return isGone(key);
    const { informersFor, cached } = this.context;
    const at = parseKey(key);
    return view !== undefined && informersFor(view, at).length > 0 && !cached(view, at);
  }

  #resync(key: string, startedAt: number): void {
    const { resyncMs } = this.spec;
    if (!resyncMs) return;
    if (this.#isGone(key)) this.#schedule?.release(key);
    else {
      const dueAt = this.#schedule?.after(key, startedAt) ?? startedAt + resyncMs;
      this.addAfter(key, dueAt - this.context.clock.monotonic());
    }
  }

  /** The parts of a pass that put work off. `asked` collects the names given to `hasWaited`. */
  #delays(key: string, asked: Set<string>): Omit<Pass, 'api' | 'now' | 'explain'> {
    const { clock, dryRun, headStart } = this.context;
    const requeueAfter = (delayMs: number): void => {
      this.addAfter(key, delayMs);
    };
    const defer = (delayMs: number): boolean => {
      const isDeferred = delayMs > 0 && !dryRun;
      if (isDeferred) requeueAfter(delayMs);
      return isDeferred;
    };
    const hasWaited = (name: string, durationMs: number): boolean => {
      asked.add(name);
      return !defer(durationMs - this.#waits.elapsedMs(key, name, clock.monotonic()));
    };
    return { requeueAfter, defer, hasWaited, yieldToEagerQueues: headStart.wait };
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
    const startedAt = clock.monotonic();
    const asked = new Set<string>();
    this.#activeAt.set(key, startedAt);
    try {
      const outcome = await this.spec.reconcile(key, {
        api,
        now,
        explain,
        ...this.#delays(key, asked),
      });
      this.#waits.keepOnly(key, asked);
      if (outcome?.requeueAfterMs !== undefined) this.addAfter(key, outcome.requeueAfterMs);
      journal.throwDeferred();
      this.#failures.delete(key);
    } catch (thrown) {
      error = messageOf(thrown);
      this.#failed(key, thrown, journal.isStale(thrown));
    }
    this.#resync(key, startedAt);
    const { parkedUntil } = await journal.close();
    const { writes, writeCount, mustRepeat } = journal;
    if (mustRepeat) this.add(key);
    else if (journal.repeatAfterMs) this.addAfter(key, journal.repeatAfterMs);
    this.#activeAt.delete(key);
    this.#decisions.set(key, { decidedAt: now, notes, writes, writeCount, error });
    if (writeCount > 0) this.context.logger.debug({ key, writes, writeCount }, 'Wrote');
    if (!parkedUntil) return {};
    this.#parked.add(key);
    return { parkedUntil: parkedUntil.then(() => this.#parked.delete(key)) };
  }

  #failed(key: string, error: unknown, isStale: boolean): void {
    const { logger, signal, clock } = this.context;
    if (signal.aborted) return;
    const record = this.#failures.get(key) ?? { count: 0, lasting: new LastingFailure(clock) };
    const failures = ++record.count;
    const maxMs = this.spec.maxBackoffMs ?? MAX_BACKOFF_MS;
    this.#failures.set(key, record);
    this.workers.metrics.retries.inc();
    this.addAfter(key, backoffMs(failures, { firstMs: FIRST_BACKOFF_MS, maxMs }));
    const isUnreachable = error instanceof NetworkError && !error.sent;
    const isRoutine = isStale || isUnreachable || hasReason(error, 'NamespaceTerminating');
    // The 1st, 10th, 100th and so on: an object that always fails must not fill the log.
    const isNews = isRoutine
      ? record.lasting.note(true) === 'warn' &&
        (!isUnreachable || this.#outage.note(false) === 'warn')
      : Number.isInteger(Math.log10(failures));
    logger[isNews ? 'warn' : 'debug'](
      { key, failures, error: loggable(error) },
      'Reconcile failed',
    );
  }
}
