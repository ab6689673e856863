import { endOfJob, isTerminating, timestamp, type CronJob, type Job, type Model } from '@kcm/core';
import { scheduledTimeOf } from './runs.js';

/** What a CronJob's status says. */
export interface History {
  readonly active: readonly Job[];
  readonly lastScheduledAt?: number;
  readonly lastSucceededAt?: number;
}

/** What the status should say, given its Jobs. It takes in a Job that was made but never recorded. */
export function historyOf(
  cronJob: CronJob,
  jobs: readonly Job[],
  now: number,
  unstoredRunAt?: number,
): History {
  const { active = [], lastScheduleTime, lastSuccessfulTime } = cronJob.status ?? {};
  const recorded = new Set(active.map(({ uid }) => uid));
  const timeOf = (job: Job): number | undefined => {
    const time = scheduledTimeOf(job, cronJob);
    // A Job that claims a later time must not silence the schedule until then.
    return time !== undefined && time <= now ? time : undefined;
  };
  const isRun = (job: Job): boolean =>
    recorded.has(job.metadata.uid) || (timeOf(job) !== undefined && !isTerminating(job));
  const successes = jobs.filter((job) => endOfJob(job)?.type === 'Complete');
  return {
    active: jobs.filter((job) => !endOfJob(job) && isRun(job)),
    lastScheduledAt: latestOf([parse(lastScheduleTime), unstoredRunAt, ...jobs.map(timeOf)]),
    lastSucceededAt: latestOf(
      [lastSuccessfulTime, ...successes.map(({ status }) => status?.completionTime)].map(parse),
    ),
  };
}

/** References that are already stored keep their order and their versions. */
export function statusOf(cronJob: CronJob, history: History): Model<'V1CronJobStatus'> {
  const unlisted = new Map(history.active.map(({ metadata }) => [metadata.uid, metadata]));
  const kept = cronJob.status?.active?.filter(({ uid = '' }) => unlisted.delete(uid)) ?? [];
  const added = [...unlisted.values()].map(({ namespace, name, uid, resourceVersion }) => {
    return { apiVersion: 'batch/v1', kind: 'Job', namespace, name, uid, resourceVersion };
  });
  const { lastScheduledAt, lastSucceededAt } = history;
  const status = {
    ...cronJob.status,
    active: [...kept, ...added],
    ...(lastScheduledAt !== undefined && { lastScheduleTime: timestamp(lastScheduledAt) }),
    ...(lastSucceededAt !== undefined && { lastSuccessfulTime: timestamp(lastSucceededAt) }),
  };
  const { active, ...times } = status;
  return active.length > 0 ? status : times;
}

/** The ended Jobs beyond the history limits, which are those that started first. */
export function expiredJobs(
  cronJob: CronJob,
  jobs: readonly Job[],
  { lastScheduledAt = -Infinity }: History,
): Job[] {
  const { spec } = cronJob;
  // A leader whose clock was ahead may have run a time that is yet to come here. Only its Job shows that.
  const isRecorded = (job: Job): boolean =>
    (scheduledTimeOf(job, cronJob) ?? -Infinity) <= lastScheduledAt;
  const startOf = ({ status }: Job): number => parse(status?.startTime) ?? Number.MAX_SAFE_INTEGER;
  const beyond = (outcome: string, limit = Infinity): Job[] =>
    jobs
      .filter((job) => endOfJob(job)?.type === outcome && !isTerminating(job) && isRecorded(job))
      .sort((a, b) => startOf(b) - startOf(a) || (a.metadata.name < b.metadata.name ? 1 : -1))
      .slice(limit)
      .reverse();
  return [
    ...beyond('Complete', spec?.successfulJobsHistoryLimit),
    ...beyond('Failed', spec?.failedJobsHistoryLimit),
  ];
}

function parse(time: string | undefined): number | undefined {
  return time ? Date.parse(time) : undefined;
}

function latestOf(times: readonly (number | undefined)[]): number | undefined {
  return times.reduce(
    (latest, time) => ((time ?? -Infinity) > (latest ?? -Infinity) ? time : latest),
    undefined,
  );
}
