import type { Metrics } from '../telemetry/metrics.js';

const RESULTS = ['success', 'error', 'requeue', 'requeue_after'] as const;
/** controller-runtime's, so that one query can add up operators of both kinds. */
const BUCKETS = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1,
  1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];

export type ReconcileResult = (typeof RESULTS)[number];
export type RecordReconcile = (result: ReconcileResult, seconds: number) => void;

/** controller-runtime's metrics for one queue, under its names. */
export function reconcileMetrics(
  { metrics, signal }: { readonly metrics: Metrics; readonly signal: AbortSignal },
  controller: string,
  workers: { readonly most: number; readonly active: () => number },
): RecordReconcile {
  const spec = (suffix: string, help: string) => ({
    name: `controller_runtime_${suffix}`,
    help,
    labelNames: ['controller'] as const,
  });
  metrics.sampled(spec('max_concurrent_reconciles', 'Workers.'), signal, (gauge) => {
    gauge.set({ controller }, workers.most);
  });
  metrics.sampled(spec('active_workers', 'Reconciles in progress.'), signal, (gauge) => {
    gauge.set({ controller }, workers.active());
  });
  const total = metrics.counter({
    ...spec('reconcile_total', 'Reconciles, by how they ended.'),
    labelNames: ['controller', 'result'],
  });
  const errors = metrics.counter(spec('reconcile_errors_total', 'Reconciles that threw.'));
  const time = metrics.histogram({
    ...spec('reconcile_time_seconds', 'Time that a reconcile took.'),
    buckets: BUCKETS,
  });
  // A rate needs a sample from before the first error.
  for (const result of RESULTS) total.inc({ controller, result }, 0);
  errors.inc({ controller }, 0);
  return (result, seconds) => {
    total.inc({ controller, result });
    if (result === 'error') errors.inc({ controller });
    time.observe({ controller }, seconds);
  };
}
