import type { Advice, Failure, MetricStatus } from '../metrics/metric.js';
import type { Verdict } from '../status.js';

/** What all of an autoscaler's metrics come to. */
export interface Recommendation {
  /** The metric that asks for most. Absent if there must be no scaling. */
  readonly leading?: Advice;
  readonly failures: readonly Failure[];
  /** One for each metric, in order. That of a failed one is blank. */
  readonly statuses: readonly MetricStatus[];
  readonly verdict: Verdict;
}

/** The largest wins. A metric that failed might have been larger, so then nothing may shrink. */
export function recommend(results: readonly (Advice | Failure)[], current: number): Recommendation {
  const failures = results.filter((result) => 'reason' in result);
  const statuses = results.map((result) => ('status' in result ? result.status : { type: '' }));
  const leading = results
    .filter((result) => 'status' in result)
    .reduce<Advice | undefined>(
      (best, next) => (best?.replicas && best.replicas >= next.replicas ? best : next),
      undefined,
    );
  const [failure] = failures;
  if (leading && (!failure || leading.replicas >= current)) {
    const message = `the HPA was able to successfully calculate a replica count from ${leading.label}`;
    const reason = 'ValidMetricFound';
    const verdict = { type: 'ScalingActive', holds: true, reason, message } as const;
    return { leading, failures, statuses, verdict };
  }
  const { reason = 'InvalidMetricSourceType', message = 'it has no metrics' } = failure ?? {};
  const explained = `the HPA was unable to compute the replica count: ${message}`;
  const verdict = { type: 'ScalingActive', holds: false, reason, message: explained } as const;
  return { failures, statuses, verdict };
}
