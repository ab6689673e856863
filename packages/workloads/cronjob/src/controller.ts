import { allow, CronJobs, defineController, Jobs, subresource } from '@kcm/core';
import { Memory, options, related, type State } from './declarations.js';
import { reconcile } from './reconcile.js';
import { Zones } from './zones.js';

/** Makes a Job for each time of a CronJob's schedule, and deletes the old ones. */
export const cronJobController = defineController({
  name: 'cronjob-controller',
  aliases: ['cronjob'],
  queueName: 'cronjob',
  for: CronJobs,
  related,
  options,
  permissions: [
    allow(CronJobs, 'get'),
    allow(subresource(CronJobs, 'status'), 'update'),
    allow(subresource(CronJobs, 'finalizers'), 'update'),
    allow(Jobs, 'get', 'list', 'create', 'delete'),
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing Jobs.
  maxBackoffMs: 15_000,
  memory: () => new Memory(),
  setup: ({ metrics }): State => ({
    zones: new Zones(),
    skew: metrics.histogram({
      name: 'cronjob_controller_job_creation_skew_duration_seconds',
      help: 'How long after its scheduled time a Job was created.',
      buckets: Array.from({ length: 10 }, (_, i) => 2 ** i),
    }),
  }),
  reconcile,
});
