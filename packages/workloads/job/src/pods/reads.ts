import { byController, isTerminating, Jobs, tryClaim, type Job } from '@kcm/core';
import { isActive } from '@kcm/pod-control';
import type { Context } from '../declarations.js';
import { hasLimitPerIndex } from '../spec.js';
import { isTracked, JobPods, openByJob, TRACKING, type JobPod } from './views.js';

/**
 * The Job's pods that run or have yet to be counted, and those that it could not adopt yet. It also
 * brings the back-off up to date, which a new leader works out from the counted pods that are left.
 */
export async function podsOf(
  job: Job,
  { api, caches, memory, now, related, state }: Context,
): Promise<{ pods: JobPod[]; undecided: JobPod[] }> {
  const { uid, namespace } = job.metadata;
  const wantsHistory = !memory.hasReadHistory && mayBeBackingOff(job);
  const found = wantsHistory
    ? caches.pods.by(byController, uid)
    : [...caches.pods.by(openByJob, uid), ...state.relabelled.of(job)];
  // A reference cannot reach into another namespace, whatever uid it gives.
  const own = found.filter(({ metadata }) => metadata.namespace === namespace);
  // A Job that is being deleted disowns no pod, and may be waiting for one whose labels have changed.
  const { controlled, undecided } = isTerminating(job)
    ? { controlled: own, undecided: [] }
    : await tryClaim(api, {
        owner: job,
        ownerResource: Jobs,
        resource: JobPods,
        candidates: [...own, ...related.pods],
        finalizer: TRACKING,
      });
  // One that was deleted as surplus has not failed.
  const isHistory = (pod: JobPod): boolean => wantsHistory && !isTerminating(pod);
  const pods = await memory.reports.attachTo(
    controlled.filter((pod) => openByJob(pod).length > 0 || isHistory(pod)),
    { job, podCount: caches.pods.count(byController, uid), api },
  );
  memory.streak.observe(
    job,
    pods.filter((pod) => isTracked(pod) || isHistory(pod)),
    now,
  );
  memory.hasReadHistory = true;
  return { pods, undecided: undecided.filter(isActive) };
}

/** A failure that a policy ignores leaves no trace in the status. */
function mayBeBackingOff(job: Job): boolean {
  const { failed, uncountedTerminatedPods: uncounted } = job.status ?? {};
  const mayHaveFailed = !!failed || !!uncounted?.failed?.length || !!job.spec?.podFailurePolicy;
  return mayHaveFailed && !hasLimitPerIndex(job);
}
