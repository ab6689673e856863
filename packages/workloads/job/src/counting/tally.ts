import { isFinished, isTerminating, type Job } from '@kcm/core';
import { isActive } from '@kcm/pod-control';
import { failuresBefore } from '../pods/back-off.js';
import {
  endedAt,
  FAILURE_COUNT,
  hasFailed,
  hasSucceeded,
  indexOf,
  isTracked,
  numberIn,
  type JobPod,
} from '../pods/views.js';
import { hasLimitPerIndex, isIndexed } from '../spec.js';
import { isIgnored, rulingOn } from './failure-policy.js';
import { IndexSet } from './index-set.js';

/** How far a Job has got: its status, together with what its pods have done since. */
export interface Tally {
  readonly active: readonly JobPod[];
  readonly terminating: readonly JobPod[];
  /** The pods that still have the tracking finalizer. */
  readonly tracked: readonly JobPod[];
  /** The uids in `status.uncountedTerminatedPods`. */
  readonly recorded: ReadonlySet<string>;
  readonly succeeded: number;
  readonly failed: number;
  readonly completedIndexes: IndexSet;
  readonly failedIndexes: IndexSet;
  /** By index, the failed pod that is kept until its successor exists: only it knows how often the index has failed. */
  readonly lastAttempts: ReadonlyMap<number, JobPod>;
}

export function tallyOf(job: Job, pods: readonly JobPod[]): Tally {
  const { succeeded = 0, failed = 0, uncountedTerminatedPods: uncounted } = job.status ?? {};
  const [recordedSuccesses, recordedFailures] = [
    uncounted?.succeeded ?? [],
    uncounted?.failed ?? [],
  ];
  const recorded = new Set([...recordedSuccesses, ...recordedFailures]);
  const active = pods.filter(isActive);
  const tracked = pods.filter(isTracked);
  const unrecorded = tracked.filter(({ metadata }) => !recorded.has(metadata.uid));
  const failures = unrecorded.filter((pod) => hasFailed(pod, job));
  const indexes = indexesOf(job, tracked.filter(hasSucceeded), failures);
  return {
    active,
    terminating: pods.filter((pod) => isTerminating(pod) && !isFinished(pod)),
    tracked,
    recorded,
    succeeded: isIndexed(job)
      ? indexes.completedIndexes.size
      : succeeded + recordedSuccesses.length + unrecorded.filter(hasSucceeded).length,
    failed:
      failed + recordedFailures.length + failures.filter((pod) => failureCounts(pod, job)).length,
    ...indexes,
    lastAttempts: lastAttemptsOf(job, failures, active, indexes),
  };
}

/** Whether the failure of this pod adds to `status.failed`. */
export function failureCounts(pod: JobPod, job: Job): boolean {
  return !isIgnored(pod, job) && (!isIndexed(job) || indexOf(pod, job) !== undefined);
}

type Indexes = Pick<Tally, 'completedIndexes' | 'failedIndexes'>;

/** An index keeps the first outcome that is stored for it. The apiserver refuses one that has both. */
function indexesOf(job: Job, successes: readonly JobPod[], failures: readonly JobPod[]): Indexes {
  if (!isIndexed(job)) return { completedIndexes: IndexSet.EMPTY, failedIndexes: IndexSet.EMPTY };
  const completions = job.spec?.completions ?? 0;
  const newIn = (pods: readonly JobPod[], taken: IndexSet): number[] =>
    pods.flatMap((pod) => indexOf(pod, job) ?? []).filter((index) => !taken.has(index));
  const failedBefore = IndexSet.parse(job.status?.failedIndexes, completions);
  const completedIndexes = IndexSet.parse(job.status?.completedIndexes, completions).with(
    newIn(successes, failedBefore),
  );
  const fatal = failures.filter((pod) => failsItsIndex(pod, job));
  return { completedIndexes, failedIndexes: failedBefore.with(newIn(fatal, completedIndexes)) };
}

function failsItsIndex(pod: JobPod, job: Job): boolean {
  const limit = job.spec?.backoffLimitPerIndex;
  if (limit === undefined) return false;
  const action = rulingOn(pod, job)?.action;
  const isLastTry = (numberIn(pod, FAILURE_COUNT) ?? 0) >= limit;
  return action === 'FailIndex' || (action !== 'Ignore' && isLastTry);
}

function lastAttemptsOf(
  job: Job,
  failures: readonly JobPod[],
  active: readonly JobPod[],
  { completedIndexes, failedIndexes }: Indexes,
): Map<number, JobPod> {
  if (!hasLimitPerIndex(job)) return new Map();
  const running = new Set(active.map((pod) => indexOf(pod, job)));
  const isWaiting = (index: number): boolean =>
    !running.has(index) && !completedIndexes.has(index) && !failedIndexes.has(index);
  return new Map(
    [...failures]
      .sort((a, b) => failuresBefore(a) - failuresBefore(b) || endedAt(a) - endedAt(b))
      .flatMap((pod) => {
        const index = indexOf(pod, job);
        return index !== undefined && isWaiting(index) ? [[index, pod] as const] : [];
      }),
  );
}
