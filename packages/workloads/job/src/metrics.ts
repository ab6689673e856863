import { endOfJob, isFinished, isTerminating, type Job, type Metrics } from '@kcm/core';
import { rulingOn } from './counting/failure-policy.js';
import { IndexSet } from './counting/index-set.js';
import type { JobStatus } from './counting/status.js';
import type { Tally } from './counting/tally.js';
import { hasFailed, isTracked, type JobPod } from './pods/views.js';
import { awaitsTermination, hasLimitPerIndex, isIndexed } from './spec.js';

export type Action = 'reconciling' | 'tracking' | 'pods_created' | 'pods_deleted';

const SYNC_LABELS = ['completion_mode', 'result', 'action'] as const;

/** Go's metrics, with its names and labels. */
export class JobMetrics {
  readonly #all;

  constructor(metrics: Metrics) {
    const counter = <L extends string>(name: string, help: string, labelNames: readonly L[]) =>
      metrics.counter({ name: `job_controller_${name}_total`, help, labelNames });
    this.#all = {
      syncSeconds: metrics.histogram({
        name: 'job_controller_job_sync_duration_seconds',
        help: 'How long a reconcile of a Job took.',
        labelNames: SYNC_LABELS,
        buckets: Array.from({ length: 15 }, (_, i) => 0.004 * 2 ** i),
      }),
      syncs: counter('job_syncs', 'Reconciles of Jobs.', SYNC_LABELS),
      jobs: counter('jobs_finished', 'Jobs that ended.', ['completion_mode', 'result', 'reason']),
      external: counter('jobs_by_external_controller', 'Jobs left to another controller.', [
        'controller_name',
      ]),
      pods: counter('job_pods_finished', 'Pods that ended and were counted.', [
        'completion_mode',
        'result',
      ]),
      rulings: counter(
        'pod_failures_handled_by_failure_policy',
        'Failed pods that matched a rule.',
        ['action'],
      ),
      tracked: counter(
        'terminated_pods_tracking_finalizer',
        'Ended pods that came to have, or lost, the tracking finalizer.',
        ['event'],
      ),
      indexes: counter('job_finished_indexes', 'Indexes that ended.', ['status', 'backoffLimit']),
      creations: counter('job_pods_creation', 'Attempts to create a pod.', ['reason', 'status']),
    };
  }

  synced(job: Job, action: Action, result: 'success' | 'error', durationMs: number): void {
    const labels = { ...modeOf(job), result, action };
    this.#all.syncs.inc(labels);
    this.#all.syncSeconds.observe(labels, durationMs / 1000);
  }

  leftTo(manager: string): void {
    this.#all.external.inc({ controller_name: manager });
  }

  podCreated(job: Job, { failed }: Tally, status: 'succeeded' | 'failed'): void {
    const again = awaitsTermination(job) ? 'recreate_failed' : 'recreate_terminating_or_failed';
    this.#all.creations.inc({ reason: failed > 0 ? again : 'new', status });
  }

  podChanged(pod: JobPod | undefined, previous: JobPod | undefined): void {
    const isDue = (one?: JobPod): boolean =>
      !!one && isTracked(one) && (isFinished(one) || isTerminating(one));
    if (isDue(pod) !== isDue(previous))
      this.#all.tracked.inc({ event: isDue(pod) ? 'add' : 'delete' });
  }

  /** @param recorded The pods that `status` is the first to account for. */
  stored(job: Job, status: JobStatus, recorded: readonly JobPod[]): void {
    const { jobs, pods, rulings, indexes } = this.#all;
    const sizeOf = (text?: string): number => IndexSet.parse(text, job.spec?.completions ?? 0).size;
    const backoffLimit = hasLimitPerIndex(job) ? 'perIndex' : 'global';
    for (const [result, field] of [
      ['succeeded', 'completedIndexes'],
      ['failed', 'failedIndexes'],
    ] as const) {
      const newIndexes = Math.max(0, sizeOf(status[field]) - sizeOf(job.status?.[field]));
      const newPods = Math.max(0, (status[result] ?? 0) - (job.status?.[result] ?? 0));
      pods.inc(
        { ...modeOf(job), result },
        isIndexed(job) && result === 'succeeded' ? newIndexes : newPods,
      );
      if (newIndexes > 0) indexes.inc({ status: result, backoffLimit }, newIndexes);
    }
    for (const pod of recorded) {
      const action = hasFailed(pod, job) && rulingOn(pod, job)?.action;
      if (action) rulings.inc({ action });
    }
    const end = endOfJob({ status });
    if (end)
      jobs.inc({
        ...modeOf(job),
        result: end.type === 'Complete' ? 'succeeded' : 'failed',
        reason: end.reason ?? '',
      });
  }
}

function modeOf(job: Job): { completion_mode: string } {
  return { completion_mode: isIndexed(job) ? 'Indexed' : 'NonIndexed' };
}
