import { parseKey } from '../api/keys.js';
import type { ClientPolicy } from '../client/reader.js';
import { Schedule } from '../queue/schedule.js';
import { Workers, type Finish } from '../queue/workers.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Clock } from '../time/clock.js';
import { Api, type ApiContext } from './api.js';
import { Decisions } from './decisions.js';
import type { Explanation, KeyedExplanation } from './explanation.js';
import { Failures } from './failures.js';
import type { HeadStart } from './head-start.js';
import type { Inquiry } from './inquiry.js';
import { Journal } from './journal.js';
import type { Pass, Queue, QueueSpec } from './queue.js';
import {
  reconcileMetrics,
  type ReconcileResult,
  type RecordReconcile,
} from './reconcile-metrics.js';
import { Waits } from './waits.js';

const WORKERS = 5;
const MOST_NOTES = 20;
const ignore = (): void => undefined;

export interface ReconcilerContext extends ApiContext {
  readonly policy: ClientPolicy;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly signal: AbortSignal;
  readonly headStart: HeadStart;
  readonly reconcileMetrics?: boolean;
  readonly inquiry?: Inquiry;
}

/** Runs the reconciles of one queue, and deals with what each returns or throws. */
export class Reconciler implements Queue {
  readonly workers: Workers;
  readonly #failures: Failures;
  /** When each running reconcile last called the API. */
  readonly #activeAt = new Map<string, number>();
  readonly #parked = new Set<string>();
  readonly #decisions = new Decisions(
    (key) => this.workers.queue.dueInMs(key) === undefined && this.#isGone(key),
  );
  readonly #waits = new Waits();
  readonly #schedule?: Schedule;
  readonly #record?: RecordReconcile;

  constructor(
    readonly spec: QueueSpec,
    private readonly context: ReconcilerContext,
  ) {
    const { name, workers: count = WORKERS } = spec;
    this.#failures = new Failures(context, spec.maxBackoffMs);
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
    if (context.reconcileMetrics) {
      const active = (): number => this.#activeAt.size;
      this.#record = reconcileMetrics(context, name, { most: count, active });
    }
    // Spread over the period, the reconciles of a dry run would never all be at rest.
    if (spec.resyncMs && !context.dryRun) {
      this.#schedule = new Schedule(spec.resyncMs, context.clock.monotonic());
    }
  }

  add(key: string, background?: boolean): void {
    if (this.context.inquiry) this.context.inquiry.add(this, key);
    else if (background && this.spec.startsOnSchedule && this.#schedule) {
      const { origin } = this.#schedule;
      this.addAfter(key, this.#schedule.nextAt(key, origin) - this.context.clock.monotonic());
    } else this.workers.queue.add(key, background);
  }

  addAfter(key: string, delayMs: number): void {
    if (!this.context.inquiry) this.workers.queue.addAfter(key, delayMs);
  }

  /** For an inquiry, which queues nothing. */
  reconcileNow(key: string): Promise<unknown> {
    return this.#work(key, ignore);
  }

  explain(key: string): Explanation {
    this.context.inquiry?.add(this, key);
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
      failures: this.#failures.countOf(key),
      ...(this.#decisions.get(key) ?? { notes: [], writes: [], writeCount: 0 }),
    };
  }

  explainAll(): KeyedExplanation[] {
    const keys = new Set([...this.#activeAt.keys(), ...this.#decisions.keys()]);
    return [...keys].map((key) => ({ ...this.explain(key), key, kind: this.spec.for?.kind }));
  }

  /** The keys whose reconciles have run for this long without calling the API. */
  silentFor(durationMs: number): string[] {
    const since = this.context.clock.monotonic() - durationMs;
    return [...this.#activeAt].flatMap(([key, at]) => (at <= since ? [key] : []));
  }

  #laneOf(key: string): string {
    return this.#ask('laneOf', key) ?? parseKey(key).namespace ?? key;
  }

  #isGone(key: string): boolean {
    const { for: view, isGone } = this.spec;
    if (isGone) return this.#ask('isGone', key) ?? false;
    const { informersFor, cached } = this.context;
    const at = parseKey(key);
    return view !== undefined && informersFor(view, at).length > 0 && !cached(view, at);
  }

  /** These are called outside any reconcile, where a throw would stop the workers. */
  #ask<K extends 'laneOf' | 'isGone'>(
    name: K,
    key: string,
  ): ReturnType<NonNullable<QueueSpec[K]>> | undefined {
    try {
      return this.spec[name]?.(key) as ReturnType<NonNullable<QueueSpec[K]>> | undefined;
    } catch (error) {
      this.context.logger.warn({ key, error: messageOf(error) }, `${name} threw`);
      return undefined;
    }
  }

  /** What the cache has of an object that cannot be decoded does not say what it wants. */
  #throwIfUnknown(key: string): void {
    if (!this.spec.for) return;
    const at = parseKey(key);
    for (const { unreadable } of this.context.informersFor(this.spec.for, at)) {
      const unknown = unreadable.get(at);
      if (unknown) throw unknown;
    }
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
  #delays(key: string, asked: Set<string>): Omit<Pass, 'api' | 'now' | 'explain' | 'reportWait'> {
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
    let result: ReconcileResult = 'error';
    const startedAt = clock.monotonic();
    const asked = new Set<string>();
    this.#activeAt.set(key, startedAt);
    try {
      this.#throwIfUnknown(key);
      const outcome = await this.spec.reconcile(key, {
        api,
        now,
        explain,
        reportWait: this.context.inquiry?.reportWait ?? ignore,
        ...this.#delays(key, asked),
      });
      this.#waits.keepOnly(key, asked);
      if (outcome?.requeueAfterMs !== undefined) this.addAfter(key, outcome.requeueAfterMs);
      journal.throwDeferred();
      this.#failures.clear(key);
      result = outcome?.requeueAfterMs === undefined ? 'success' : 'requeue_after';
    } catch (thrown) {
      error = messageOf(thrown);
      this.#failed(key, thrown, journal.isStale(thrown));
    }
    this.#record?.(result, (clock.monotonic() - startedAt) / 1000);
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
    if (this.context.signal.aborted) return;
    this.workers.metrics.retries.inc();
    this.addAfter(key, this.#failures.note(key, error, isStale));
  }
}
