import { CronJobs, endOfJob, Jobs, Pods, timestamp } from '@kcm/core';
import { BEHAVIOUR_ANNOTATION } from '@kcm/envtest';
import { templateOf } from './manifests.js';
import { namespace, POLICIES, type Activity, type User } from './user.js';

const MOST_JOBS = 3;
const MOST_CRON_JOBS = 2;
const MINUTE_MS = 60_000;

function endingTemplate(app: string, exitCode: number, afterMs: number) {
  const { metadata, spec } = templateOf(app, 0, { restartPolicy: 'Never' });
  const annotations = { [BEHAVIOUR_ANNOTATION]: `exitCode=${exitCode},after=${afterMs}ms` };
  return { metadata: { ...metadata, annotations }, spec };
}

/** Runs Jobs, plain and Indexed, that succeed or fail, and deletes them and their pods under way. */
export function jobs(user: User): Activity {
  const { random } = user.setting;

  async function start(): Promise<void> {
    const stored = await user.list(Jobs, 'job');
    const oldest = stored.find(endOfJob) ?? stored[0];
    if (oldest && stored.length >= MOST_JOBS) {
      await user.delete(Jobs, oldest, random.pick(POLICIES.slice(0, 2)));
    }
    await user.create(Jobs, {
      metadata: { namespace, name: user.name('job'), labels: { app: 'job' } },
      spec: {
        completions: 4,
        parallelism: 2,
        // Each failure doubles the wait for the next pod, from 10 s.
        backoffLimit: 1,
        completionMode: random.pick(['NonIndexed', 'Indexed']),
        ttlSecondsAfterFinished: random.pick([undefined, 2]),
        template: endingTemplate('job', random.pick([0, 0, 0, 1]), random.between(100, 1500)),
      },
    });
  }

  async function deletePod(): Promise<void> {
    const pods = await user.list(Pods, 'job');
    if (pods.length > 0) await user.delete(Pods, random.pick(pods));
  }

  return {
    steps: [start, deletePod],
    races: ['pods', 'jobs'].map((resource) => ({ resource, step: start })),
  };
}

/** Makes CronJobs that are due at once. They keep no finished Job, so only their status tells what has run. */
export function cronjobs(user: User): Activity {
  const { client, clock, random } = user.setting;

  async function start(): Promise<void> {
    const stored = await user.list(CronJobs, 'cron');
    for (const old of stored.slice(0, 1 - MOST_CRON_JOBS)) await user.delete(CronJobs, old);
    const { metadata } = await user.create(CronJobs, {
      metadata: { namespace, name: user.name('cron'), labels: { app: 'cron' } },
      spec: {
        schedule: '* * * * *',
        suspend: true,
        concurrencyPolicy: random.pick(['Allow', 'Forbid', 'Replace']),
        successfulJobsHistoryLimit: 0,
        failedJobsHistoryLimit: 0,
        jobTemplate: { spec: { backoffLimit: 0, template: endingTemplate('cron', 0, 100) } },
      },
    });
    const status = { lastScheduleTime: timestamp(clock.now() - 2 * MINUTE_MS) };
    await client.patch(CronJobs, metadata, { status }, { subresource: 'status' });
    await client.patch(CronJobs, metadata, { spec: { suspend: false } });
  }

  return { steps: [start], races: [{ resource: 'jobs', step: start }] };
}
