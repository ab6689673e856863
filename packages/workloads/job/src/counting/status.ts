import { isReady, isTerminating, setCondition, timestamp, type Job, type Model } from '@kcm/core';
import { newlyActive } from '@kcm/pod-control';
import type { JobPod } from '../pods/views.js';
import type { Ledger } from './ledger.js';
import type { Tally } from './tally.js';
import { isResuming, type Verdict } from './verdict.js';

export type JobStatus = Model<'V1JobStatus'>;
type Condition = Model<'V1JobCondition'>;

const SUSPENDED = {
  type: 'Suspended',
  status: 'True',
  reason: 'JobSuspended',
  message: 'Job suspended',
};
const RESUMED = {
  type: 'Suspended',
  status: 'False',
  reason: 'JobResumed',
  message: 'Job resumed',
};

export interface Progress {
  readonly tally: Tally;
  readonly ledger: Ledger;
  readonly verdict?: Verdict;
  /** What this reconcile has done since the tally. */
  readonly created?: readonly JobPod[];
  readonly deleted?: ReadonlySet<JobPod>;
  readonly now: number;
}

export function statusOf(job: Job, progress: Progress): JobStatus {
  const { tally, ledger, verdict, created = [], deleted, now } = progress;
  const time = timestamp(now);
  const remaining = tally.active.filter((pod) => !deleted?.has(pod));
  const active = remaining.length + newlyActive(job, created, tally.active).length;
  const terminating = tally.terminating.length + (deleted?.size ?? 0);
  const isOver = verdict !== undefined && active + terminating + tally.tracked.length === 0;
  const isComplete = isOver && verdict.type === 'SuccessCriteriaMet';
  const isDormant = job.spec?.suspend && !verdict;
  const isRestarted = isResuming(job) && !verdict && !isTerminating(job);
  const startTime = isRestarted ? time : (job.status?.startTime ?? (isDormant ? undefined : time));

  let conditions = job.status?.conditions;
  const set = (condition: Condition): void => {
    conditions = setCondition<Condition>(conditions, condition, time, { stamp: 'lastProbeTime' });
  };
  if (isDormant && !isTerminating(job)) set(SUSPENDED);
  if (isRestarted) set(RESUMED);
  if (verdict) set({ ...verdict, status: 'True' });
  if (isOver) set({ ...verdict, type: isComplete ? 'Complete' : 'Failed', status: 'True' });
  return withoutUndefined({
    ...job.status,
    ...ledger.counts,
    conditions,
    startTime,
    // The manager that started it may have had a faster clock.
    completionTime: isComplete
      ? timestamp(Math.max(now, Date.parse(startTime ?? time)))
      : undefined,
    active: active || undefined,
    ready: remaining.filter(isReady).length,
    terminating,
  });
}

function withoutUndefined(status: JobStatus): JobStatus {
  return Object.fromEntries(
    Object.entries<unknown>({ ...status }).filter(([, value]) => value !== undefined),
  );
}
