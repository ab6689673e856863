import { isTerminating, type Job, type Model } from '@kcm/core';
import { hasFailed, hasSucceeded, type JobPod } from '../pods/views.js';
import { hasLimitPerIndex, isIndexed } from '../spec.js';
import { failureCounts, type Tally } from './tally.js';
import type { Verdict } from './verdict.js';

/** The most pods that one reconcile makes, deletes or releases. It also keeps the uids in a status to 20 kB. */
export const BURST = 500;

export interface Ledger {
  readonly counts: Pick<
    Model<'V1JobStatus'>,
    'succeeded' | 'failed' | 'completedIndexes' | 'failedIndexes' | 'uncountedTerminatedPods'
  >;
  /** The pods that may lose the finalizer once `counts` is stored. */
  readonly releasable: readonly JobPod[];
}

/**
 * A pod is counted in three steps: its uid is recorded, its finalizer is removed, and the uid gives
 * way to a count. Each step follows from the stored result of the one before, so whoever comes next
 * can carry on. This takes the first step for some pods and the third for others. An Indexed Job's
 * successes need no uid, since adding an index twice does no harm.
 */
export function ledgerOf(job: Job, tally: Tally, verdict: Verdict | undefined): Ledger {
  const { tracked, recorded } = tally;
  const trackedUids = new Set(tracked.map(uidOf));
  const kept = new Set(tally.lastAttempts.values());
  const isDue = (pod: JobPod): boolean =>
    verdict !== undefined ||
    isTerminating(job) ||
    hasSucceeded(pod) ||
    (hasFailed(pod, job) && !kept.has(pod));
  const underWay = tracked.filter((pod) => recorded.has(uidOf(pod)));
  const fresh = tracked
    .filter((pod) => !recorded.has(uidOf(pod)) && isDue(pod))
    .slice(0, Math.max(0, BURST - underWay.length));
  // The pods that a failing Job stops have failed with it.
  const isFailure = (pod: JobPod): boolean =>
    !hasSucceeded(pod) &&
    (hasFailed(pod, job) || verdict?.type === 'FailureTarget') &&
    failureCounts(pod, job);

  const advance = (outcome: 'succeeded' | 'failed', added: readonly JobPod[]): Column => {
    const before = job.status?.uncountedTerminatedPods?.[outcome] ?? [];
    const waiting = before.filter((uid) => trackedUids.has(uid));
    const count = (job.status?.[outcome] ?? 0) + before.length - waiting.length;
    return { count, uids: [...waiting, ...added.map(uidOf)] };
  };
  const successes = advance('succeeded', isIndexed(job) ? [] : fresh.filter(hasSucceeded));
  const failures = advance('failed', fresh.filter(isFailure));
  return {
    counts: {
      succeeded: (isIndexed(job) ? indexedSuccesses(job, tally) : successes.count) || undefined,
      failed: failures.count || undefined,
      completedIndexes: tally.completedIndexes.toString() || undefined,
      failedIndexes: hasLimitPerIndex(job) ? tally.failedIndexes.toString() : undefined,
      uncountedTerminatedPods: {
        ...(successes.uids.length > 0 && { succeeded: successes.uids }),
        ...(failures.uids.length > 0 && { failed: failures.uids }),
      },
    },
    releasable: [...underWay, ...fresh],
  };
}

interface Column {
  readonly count: number;
  readonly uids: string[];
}

/** After a scale-down, the apiserver lets the count fall only while completions and parallelism are equal. */
function indexedSuccesses({ spec, status }: Job, { succeeded }: Tally): number {
  const mayFall = spec?.completions === spec?.parallelism;
  return mayFall ? succeeded : Math.max(succeeded, status?.succeeded ?? 0);
}

function uidOf({ metadata }: JobPod): string {
  return metadata.uid;
}
