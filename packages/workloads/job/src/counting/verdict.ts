import { conditionOf, type Job } from '@kcm/core';
import { hasFailed, restartsOf } from '../pods/views.js';
import { rulingOn } from './failure-policy.js';
import { IndexSet } from './index-set.js';
import type { Tally } from './tally.js';

/** How a Job ends. It is stored as this interim condition, and is final from then on. */
export interface Verdict {
  readonly type: 'SuccessCriteriaMet' | 'FailureTarget';
  readonly reason?: string;
  readonly message?: string;
}

type Cause = readonly [reason: string, message: string] | undefined;

/** Failure goes before success when both are found at once. */
export function verdictOn(job: Job, tally: Tally, now: number): Verdict | undefined {
  for (const type of ['SuccessCriteriaMet', 'FailureTarget'] as const) {
    const stored = conditionOf(job, type);
    if (stored?.status === 'True') return { type, reason: stored.reason, message: stored.message };
  }
  const failure =
    byFailurePolicy(job, tally) ??
    byBackoffLimit(job, tally) ??
    byDeadline(job, now) ??
    byFailedIndexes(job, tally);
  const cause = failure ?? bySuccessPolicy(job, tally) ?? byCompletions(job, tally);
  if (!cause) return undefined;
  const [reason, message] = cause;
  return { type: failure ? 'FailureTarget' : 'SuccessCriteriaMet', reason, message };
}

/** Whether the Job has been resumed, and its status has yet to say so. */
export function isResuming(job: Job): boolean {
  return !job.spec?.suspend && conditionOf(job, 'Suspended')?.status === 'True';
}

/** When the Job runs out of time. Suspension stops the clock, and resuming starts it anew. */
export function deadlineOf(job: Job, now: number): number | undefined {
  const { activeDeadlineSeconds, suspend } = job.spec ?? {};
  if (activeDeadlineSeconds === undefined || suspend) return undefined;
  const startTime = isResuming(job) ? undefined : job.status?.startTime;
  return (startTime ? Date.parse(startTime) : now) + secondsOf(activeDeadlineSeconds) * 1000;
}

function byFailurePolicy(job: Job, { tracked }: Tally): Cause {
  for (const pod of tracked) {
    const ruling = hasFailed(pod, job) ? rulingOn(pod, job) : undefined;
    if (ruling?.action === 'FailJob') return ['PodFailurePolicy', ruling.message];
  }
  return undefined;
}

function byBackoffLimit({ spec }: Job, { failed, active, terminating }: Tally): Cause {
  const limit = spec?.backoffLimit ?? 6;
  const restarted =
    spec?.template.spec?.restartPolicy === 'OnFailure' ? [...active, ...terminating] : [];
  const restarts = restarted.reduce((sum, pod) => sum + restartsOf(pod), 0);
  if (failed <= limit && restarts < Math.max(1, limit)) return undefined;
  return ['BackoffLimitExceeded', 'Job has reached the specified backoff limit'];
}

function byDeadline(job: Job, now: number): Cause {
  if (now < (deadlineOf(job, now) ?? Infinity)) return undefined;
  return ['DeadlineExceeded', 'Job was active longer than specified deadline'];
}

function byFailedIndexes({ spec }: Job, { completedIndexes, failedIndexes }: Tally): Cause {
  if (failedIndexes.size > (spec?.maxFailedIndexes ?? Infinity)) {
    return [
      'MaxFailedIndexesExceeded',
      'Job has exceeded the specified maximal number of failed indexes',
    ];
  }
  const isOver = completedIndexes.size + failedIndexes.size >= (spec?.completions ?? 0);
  return isOver && failedIndexes.size > 0 ? ['FailedIndexes', 'Job has failed indexes'] : undefined;
}

function bySuccessPolicy({ spec }: Job, { completedIndexes }: Tally): Cause {
  const rules = spec?.successPolicy?.rules ?? [];
  const position = rules.findIndex(({ succeededIndexes, succeededCount }) => {
    if (succeededIndexes === undefined)
      return completedIndexes.size >= (succeededCount ?? Infinity);
    const wanted = IndexSet.parse(succeededIndexes, spec?.completions ?? 0);
    const met = wanted.countInCommon(completedIndexes);
    return met > 0 && met >= Math.min(succeededCount ?? Infinity, wanted.size);
  });
  return position < 0 ? undefined : ['SuccessPolicy', `Matched rules at index ${position}`];
}

/** Without `completions`, one success means that the work queue is empty, and the other pods may finish. */
function byCompletions({ spec }: Job, { succeeded, active }: Tally): Cause {
  if (succeeded < (spec?.completions ?? 1) || active.length > 0) return undefined;
  return ['CompletionsReached', 'Reached expected number of succeeded pods'];
}

/** A whole object holds an integer above 2^53 as a bigint, whatever its type says. */
function secondsOf(value: number | bigint): number {
  return Number(value);
}
