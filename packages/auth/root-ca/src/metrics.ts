import { ApiError, type Metrics } from '@kcm/core';

const BUCKETS = Array.from({ length: 15 }, (_, power) => 0.001 * 2 ** power);

/** Returns a function that runs one reconcile of a publisher, and counts and times it by its HTTP status. */
export function measuring(
  metrics: Metrics,
  publisher: string,
): (work: () => Promise<void>) => Promise<void> {
  const total = metrics.counter({
    name: `${publisher}_sync_total`,
    help: 'Reconciles of the publisher.',
    labelNames: ['code'],
  });
  const duration = metrics.histogram({
    name: `${publisher}_sync_duration_seconds`,
    help: 'How long a reconcile of the publisher took.',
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
