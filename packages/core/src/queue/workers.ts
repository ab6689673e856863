import type { Metrics } from '../telemetry/metrics.js';
import type { Clock } from '../time/clock.js';
import { onAbort } from '../time/signals.js';
import { firstSlice, nextSlice } from '../time/time-slice.js';
import { queueMetrics, type QueueMetrics } from './queue-metrics.js';
import { WorkQueue } from './work-queue.js';

/** When the whole apiserver is slow every job stalls, and more of them would not help. */
const MOST_STALLED_PER_WORKER = 10;

/** The outcome of work on a key, which stays out of the queue until `parkedUntil` resolves. */
export interface Finish {
  readonly parkedUntil?: Promise<unknown>;
}

export interface WorkersOptions {
  /** The `name` label of the metrics. */
  readonly name: string;
  readonly count: number;
  /** Whether a key that finds nothing else to do is begun without a turn of the event loop. */
  readonly isEager?: boolean;
  /** Groups keys that are likely to hang together. */
  readonly laneOf: (key: string) => string;
  /** Must not reject. It calls `stall` when the server keeps it waiting. */
  readonly work: (key: string, stall: () => void) => Promise<Finish>;
  readonly clock: Clock;
  readonly metrics: Metrics;
  /** Stops the taking of keys. */
  readonly signal: AbortSignal;
}

interface Job {
  readonly key: string;
  readonly lane: string;
  readonly startedAt: number;
  stalled: boolean;
}

/**
 * Works through a queue, a few keys at a time. A job that the server keeps waiting gives up its
 * worker, and counts against its lane instead: a hung webhook then holds up one namespace only.
 */
export class Workers {
  readonly queue: WorkQueue;
  readonly metrics: QueueMetrics;
  readonly #jobs = new Map<Job, Promise<void>>();
  /** Keys taken from the queue while their lane was full. */
  readonly #held = new Map<string, string[]>();
  #stalled = 0;
  #pumping = false;
  #started = false;

  constructor(private readonly options: WorkersOptions) {
    const { name, clock, metrics, signal } = options;
    this.queue = new WorkQueue(clock, () => {
      this.metrics.adds.inc();
      // Only when idle, or one reconcile could lead to the next and the loop would never turn.
      const isIdle = this.#jobs.size === 0 && this.queue.depth === 1;
      this.#wake(options.isEager && isIdle ? queueMicrotask : setImmediate);
    });
    this.metrics = queueMetrics(metrics, name, signal, {
      depth: () => this.queue.depth,
      runningMs: () => this.running().map(({ forMs }) => forMs),
    });
    onAbort(signal, () => {
      this.queue.close();
    });
  }

  start(): void {
    this.#started = true;
    this.#wake();
  }

  running(): { key: string; forMs: number }[] {
    const now = this.options.clock.monotonic();
    return [...this.#jobs.keys()].map(({ key, startedAt }) => ({ key, forMs: now - startedAt }));
  }

  /** Resolves when the jobs now in progress have ended. */
  async drain(): Promise<void> {
    await Promise.all(this.#jobs.values());
  }

  /** Never at once: the rest of a burst of events should merge into the same reconcile. */
  #wake(defer: (pump: () => void) => unknown = setImmediate): void {
    if (this.#pumping || !this.#started || this.queue.depth === 0) return;
    this.#pumping = true;
    defer(() => void this.#pump());
  }

  async #pump(): Promise<void> {
    let slice = firstSlice();
    while (this.#jobs.size - this.#stalled < this.options.count) {
      const next = this.queue.take();
      if (!next) break;
      this.#begin(next.key, next.waitedMs);
      if (slice.spent) slice = await nextSlice();
    }
    this.#pumping = false;
  }

  #begin(key: string, waitedMs: number): void {
    const lane = this.options.laneOf(key);
    if (this.#isFull(lane)) {
      const held = this.#held.get(lane) ?? [];
      held.push(key);
      this.#held.set(lane, held);
      return;
    }
    this.metrics.waited.observe(waitedMs / 1000);
    const job = { key, lane, startedAt: this.options.clock.monotonic(), stalled: false };
    const work = this.options.work(key, () => {
      this.#stall(job);
    });
    this.#jobs.set(
      job,
      work.then((finish) => {
        this.#end(job, finish);
      }),
    );
  }

  #isFull(lane: string): boolean {
    if (this.#stalled === 0) return false;
    const jobs = [...this.#jobs.keys()].filter((job) => job.lane === lane);
    return jobs.length >= this.options.count && jobs.some((job) => job.stalled);
  }

  #stall(job: Job): void {
    const hasRoom = this.#stalled < this.options.count * MOST_STALLED_PER_WORKER;
    if (job.stalled || !hasRoom || !this.#jobs.has(job)) return;
    job.stalled = true;
    this.#stalled++;
    this.#wake();
  }

  #end(job: Job, { parkedUntil }: Finish): void {
    this.#jobs.delete(job);
    if (job.stalled) this.#stalled--;
    this.metrics.worked.observe((this.options.clock.monotonic() - job.startedAt) / 1000);
    for (const key of this.#held.get(job.lane) ?? []) {
      this.queue.add(key);
      this.queue.done(key);
    }
    this.#held.delete(job.lane);
    const release = (): void => {
      this.queue.done(job.key);
      this.#wake();
    };
    if (!parkedUntil) release();
    else {
      void parkedUntil.then(release);
      this.#wake();
    }
  }
}
