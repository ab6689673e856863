import {
  controllerOf,
  endOfJob,
  isAddressable,
  Jobs,
  keyOf,
  on,
  parseKey,
  removeFinalizer,
  type Cache,
  type Index,
  type Job,
  type Pass,
  type QueueSpec,
} from '@kcm/core';
import { externalManagerOf } from '../spec.js';
import { isTracked, jobReferenceOf, JobPods, TRACKING, type JobPod } from './views.js';
import { forEachPod } from './writes.js';

/** A Job that the cache has yet to show may go again without its ever doing so. */
const RECHECK_MS = 10_000;
const NO_JOB = '';

/** Files a pod with the finalizer under its Job's key, or its namespace if nothing controls it. Labels play no part. */
export const trackedByJobKey: Index<JobPod> = (pod) => {
  if (!isTracked(pod)) return [];
  const name = controllerOf(pod) ? jobReferenceOf(pod)?.name : NO_JOB;
  return name === undefined ? [] : [keyOf({ namespace: pod.metadata.namespace, name })];
};

/** The queue that removes the tracking finalizer from pods which no Job will count any more. */
export function abandonedPodsQueue(
  { primary: jobs, pods }: { readonly primary: Cache<Job>; readonly pods: Cache<JobPod> },
  options: { readonly workers: number; readonly managedBy: boolean },
): QueueSpec {
  const isAbandoned = (pod: JobPod, job: Job | undefined): boolean =>
    !job ||
    job.metadata.uid !== jobReferenceOf(pod)?.uid ||
    (!!endOfJob(job) && !externalManagerOf(job, options));
  const keysIfAbandoned = (pod: JobPod): readonly string[] =>
    trackedByJobKey(pod).filter((key) => isAbandoned(pod, jobs.get(parseKey(key))));

  async function reconcile(key: string, { api, requeueAfter }: Pass): Promise<void> {
    const at = parseKey(key);
    const tracked = pods.by(trackedByJobKey, key);
    if (at.name === NO_JOB) {
      // One that a Job has adopted meanwhile keeps it.
      await forEachPod(tracked, (pod) => {
        const finalizers = pod.metadata.finalizers?.filter((name) => name !== TRACKING);
        return api.patch(JobPods, pod, { metadata: { finalizers } }, { ifUnchanged: true });
      });
      return;
    }
    const suspects = tracked.filter((pod) => isAbandoned(pod, jobs.get(at)));
    if (suspects.length === 0) return;
    // A pod that is released by mistake is never counted, so the cache's word is not enough.
    const live = isAddressable(at.name) ? await api.get(Jobs, at) : undefined;
    const abandoned = suspects.filter((pod) => isAbandoned(pod, live));
    if (abandoned.length < suspects.length) requeueAfter(RECHECK_MS);
    await forEachPod(abandoned, (pod) => removeFinalizer(api, JobPods, pod, TRACKING));
  }

  return {
    name: 'job_orphan_pod',
    workers: options.workers,
    isGone: (key) => pods.count(trackedByJobKey, key) === 0,
    triggers: [
      on(pods, { keys: keysIfAbandoned }),
      on(jobs, { when: (job) => !job || !!endOfJob(job), atStart: false }),
    ],
    reconcile,
  };
}
