import {
  allow,
  defineController,
  endOfJob,
  formatDuration,
  isTerminating,
  Jobs,
  messageOf,
  option,
  hasReason,
} from '@kcm/core';

const ExpiringJobs = Jobs.select(
  'spec.ttlSecondsAfterFinished',
  'status.conditions.type',
  'status.conditions.status',
  'status.conditions.lastTransitionTime',
);

/** Deletes each Job, with its pods, `spec.ttlSecondsAfterFinished` after it has ended. */
export const ttlAfterFinishedController = defineController({
  name: 'ttl-after-finished-controller',
  aliases: ['ttl-after-finished'],
  queueName: 'ttl_jobs_to_delete',
  for: ExpiringJobs,
  options: {
    workers: option.integer(
      'concurrent-ttl-after-finished-syncs',
      5,
      'How many expired Jobs are deleted at a time.',
      { min: 1 },
    ),
  },
  permissions: [allow(Jobs, 'get', 'delete')],
  setup: ({ metrics }) =>
    metrics.histogram({
      name: 'ttl_after_finished_controller_job_deletion_duration_seconds',
      help: 'How long after its expiry a Job was deleted.',
      buckets: Array.from({ length: 14 }, (_, i) => 0.1 * 2 ** i),
    }),
  async reconcile(job, { api, clock, events, explain, now, requeueAfter, state: lateness }) {
    const ttlSeconds = job.spec?.ttlSecondsAfterFinished;
    if (ttlSeconds === undefined || isTerminating(job)) return;
    const end = endOfJob(job);
    if (!end) {
      explain('Its time to live begins when it ends.');
      return;
    }
    if (!end.lastTransitionTime) {
      const message = `Its ${end.type} condition has no lastTransitionTime, so it never expires.`;
      explain(message);
      events.warning(Jobs, job, 'UnknownFinishTime', message);
      return;
    }
    const expiresAt = Date.parse(end.lastTransitionTime) + ttlSeconds * 1000;
    if (expiresAt > now) {
      explain(`It expires in ${formatDuration(expiresAt - now)}.`);
      requeueAfter(expiresAt - now);
      return;
    }
    explain('Its time to live has run out.');
    try {
      // Its time to live may have been extended since the cache saw it.
      const existed = await api.delete(ExpiringJobs, job, {
        propagationPolicy: 'Foreground',
        ifStill: (live) => live.spec?.ttlSecondsAfterFinished === ttlSeconds,
      });
      if (existed) lateness.observe(Math.max(0, clock.now() - expiresAt) / 1000);
    } catch (error) {
      if (!hasReason(error, 'Conflict'))
        events.warning(Jobs, job, 'FailedDelete', `Error deleting: ${messageOf(error)}`);
      throw error;
    }
  },
});
