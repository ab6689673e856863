import type { Metrics } from '../telemetry/metrics.js';

const BUCKETS = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10];

export interface QueueMetrics {
  readonly adds: { inc(): void };
  readonly retries: { inc(): void };
  readonly waited: { observe(seconds: number): void };
  readonly worked: { observe(seconds: number): void };
}

export interface QueueGauges {
  depth(): number;
  /** How long each reconcile in progress has run. */
  runningMs(): number[];
}

/** client-go's work-queue metrics, under its names. */
export function queueMetrics(
  metrics: Metrics,
  name: string,
  signal: AbortSignal,
  gauges: QueueGauges,
): QueueMetrics {
  const spec = (suffix: string, help: string) => ({
    name: `workqueue_${suffix}`,
    help,
    labelNames: ['name'] as const,
  });
  const gauge = (suffix: string, help: string, read: () => number): void => {
    metrics.sampled(spec(suffix, help), signal, (metric) => {
      metric.set({ name }, read());
    });
  };
  const counter = (suffix: string, help: string): { inc(): void } => {
    const metric = metrics.counter(spec(suffix, help)).labels(name);
    metric.inc(0);
    return metric;
  };
  const histogram = (suffix: string, help: string): { observe(seconds: number): void } => {
    const metric = metrics.batchedHistogram({ ...spec(suffix, help), buckets: BUCKETS });
    return {
      observe(seconds) {
        metric.observe({ name }, seconds);
      },
    };
  };
  gauge('depth', 'Keys waiting for a worker.', () => gauges.depth());
  gauge('unfinished_work_seconds', 'Time spent so far by the reconciles in progress.', () =>
    gauges.runningMs().reduce((sum, ms) => sum + ms / 1000, 0),
  );
  gauge('longest_running_processor_seconds', 'Age of the oldest reconcile in progress.', () =>
    gauges.runningMs().reduce((most, ms) => Math.max(most, ms / 1000), 0),
  );
  return {
    adds: counter('adds_total', 'Keys added.'),
    retries: counter('retries_total', 'Reconciles that failed and were put back.'),
    waited: histogram('queue_duration_seconds', 'Time that a key waited for a worker.'),
    worked: histogram('work_duration_seconds', 'Time that a reconcile took.'),
  };
}
