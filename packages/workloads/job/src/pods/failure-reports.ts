import { formatSelector, inParallel, type Api, type Job } from '@kcm/core';
import { FailedPods, type FailureReport, type JobPod } from './views.js';

/** Past this many, one list costs the rate limit less than a read of each. */
const MOST_SINGLE_READS = 10;
/** A list goes through all the Job's pods, so it must spare one read for every so many of them. */
const PODS_PER_SPARED_READ = 10;

interface Source {
  readonly job: Job;
  /** How many pods the Job has, counted ones included. */
  readonly podCount: number;
  readonly api: Api;
}

/**
 * The exit codes, times and conditions of one Job's failed pods. In the shared cache every pod of the
 * cluster would pay for them, so each is read live, once, and kept until the pod has been counted.
 */
export class FailureReports {
  #byUid = new Map<string, FailureReport>();

  /** The same pods, the failed ones with their reports. Reports on any others are forgotten. */
  async attachTo(pods: readonly JobPod[], { job, podCount, api }: Source): Promise<JobPod[]> {
    const failed = pods.filter(({ status }) => status?.phase === 'Failed');
    const unread = failed.filter(({ metadata }) => !this.#byUid.has(metadata.uid));
    const reports = new Map(failed.map(({ metadata: { uid } }) => [uid, this.#byUid.get(uid)]));
    const unlisted = new Map(unread.map((pod) => [pod.metadata.uid, pod]));
    if (unread.length > Math.max(MOST_SINGLE_READS, podCount / PODS_PER_SPARED_READ)) {
      const scope = {
        namespace: job.metadata.namespace,
        labelSelector: formatSelector(job.spec?.selector ?? {}),
        fieldSelector: 'status.phase=Failed',
      };
      await api.scan(FailedPods, scope, ({ metadata: { uid }, status }) => {
        if (unlisted.delete(uid)) reports.set(uid, status);
      });
    }
    await inParallel(unlisted.values(), async ({ metadata }) => {
      const live = await api.find(FailedPods, metadata);
      if (live?.metadata.uid === metadata.uid) reports.set(metadata.uid, live.status);
    });
    this.#byUid = reports;
    return pods.map((pod) => {
      const failure = reports.get(pod.metadata.uid);
      return failure ? { ...pod, failure } : pod;
    });
  }
}
