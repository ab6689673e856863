import { ApiError, type Metrics } from '@kcm/core';

const BUCKETS = Array.from({ length: 15 }, (_, power) => 0.001 * 2 ** power);

/** Returns a function that runs one reconcile, and counts and times it by its HTTP status. */
export function measuring(metrics: Metrics): (work: () => Promise<void>) => Promise<void> {
  const total = metrics.counter({
    name: 'root_ca_cert_publisher_sync_total',
    help: 'Namespaces reconciled by the root CA publisher.',
    labelNames: ['code'],
  });
  const duration = metrics.histogram({
    name: 'root_ca_cert_publisher_sync_duration_seconds',
    help: 'How long the root CA publisher took over a namespace.',
    labelNames: ['code'],
    buckets: BUCKETS,
  });
  return async (work) => {
    const stop = duration.startTimer();
    let code = 200;
    try {
      await work();
    } catch (error) {
      code = error instanceof ApiError ? error.code : 500;
      throw error;
    } finally {
      stop({ code });
      total.inc({ code });
    }
  };
}
