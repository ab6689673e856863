import {
  conditionOf,
  controllerOf,
  groupOf,
  hasFinalizer,
  isFinished,
  isTerminating,
  Pods,
  type Index,
  type Job,
  type KubeObject,
  type ObjectOf,
  type OwnerReference,
} from '@kcm/core';
import { awaitsTermination } from '../spec.js';

export const TRACKING = 'batch.kubernetes.io/job-tracking';
export const INDEX = 'batch.kubernetes.io/job-completion-index';
export const FAILURE_COUNT = 'batch.kubernetes.io/job-index-failure-count';
export const IGNORED_FAILURE_COUNT = 'batch.kubernetes.io/job-index-ignored-failure-count';

/** Every pod of the cluster is held with these. Only the annotations are not read by other controllers too. */
export const JobPods = Pods.select(
  'metadata.labels',
  `metadata.annotations[${INDEX}]`,
  `metadata.annotations[${FAILURE_COUNT}]`,
  `metadata.annotations[${IGNORED_FAILURE_COUNT}]`,
  'metadata.creationTimestamp',
  'metadata.deletionGracePeriodSeconds',
  'spec.nodeName',
  'status.phase',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
  'status.containerStatuses.restartCount',
  'status.initContainerStatuses.restartCount',
);

/** How and when a pod failed. No cache holds it: see `FailureReports`. */
export const FailedPods = Pods.select(
  'status.conditions.type',
  'status.conditions.status',
  'status.containerStatuses.name',
  'status.containerStatuses.state.terminated.exitCode',
  'status.containerStatuses.state.terminated.finishedAt',
  'status.initContainerStatuses.name',
  'status.initContainerStatuses.state.terminated.exitCode',
  'status.initContainerStatuses.state.terminated.finishedAt',
);

export type FailureReport = ObjectOf<typeof FailedPods>['status'];
export type JobPod = ObjectOf<typeof JobPods> & { readonly failure?: FailureReport };

export function isTracked(pod: KubeObject): boolean {
  return hasFinalizer(pod, TRACKING);
}

export function jobReferenceOf(pod: KubeObject): OwnerReference | undefined {
  const owner = controllerOf(pod);
  return owner?.kind === 'Job' && groupOf(owner.apiVersion) === 'batch' ? owner : undefined;
}

/** A pod that has ended and been counted is in neither index, so a Job's history costs a reconcile nothing. */
export const openByJob: Index<JobPod> = (pod) => {
  const uid = jobReferenceOf(pod)?.uid;
  return uid && (isTracked(pod) || !isFinished(pod)) ? [uid] : [];
};

export const unfinishedByJob: Index<JobPod> = (pod) => (isFinished(pod) ? [] : openByJob(pod));

export function hasSucceeded(pod: JobPod): boolean {
  return pod.status?.phase === 'Succeeded';
}

/** A deleted pod has failed at once, unless the Job waits to see how it ends. */
export function hasFailed(pod: JobPod, job: Job): boolean {
  if (isFinished(pod)) return !hasSucceeded(pod);
  return isTerminating(pod) && !awaitsTermination(job);
}

export function numberIn(
  pod: JobPod,
  annotation: keyof NonNullable<JobPod['metadata']['annotations']>,
): number | undefined {
  const text = pod.metadata.annotations?.[annotation] ?? '';
  return /^\d{1,10}$/.test(text) ? Number(text) : undefined;
}

/** A pod's completion index, if it is one that the Job has. */
export function indexOf(pod: JobPod, job: Job): number | undefined {
  const index = numberIn(pod, INDEX);
  return index !== undefined && index < (job.spec?.completions ?? 0) ? index : undefined;
}

export function restartsOf({ status }: JobPod): number {
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return statuses.reduce((sum, { restartCount }) => sum + restartCount, 0);
}

/** When a pod ended or was deleted, by the best evidence that it has. */
export function endedAt(pod: JobPod): number {
  const { containerStatuses = [], initContainerStatuses = [] } = pod.failure ?? {};
  const exits = [...initContainerStatuses, ...containerStatuses].flatMap(({ state }) =>
    state?.terminated?.finishedAt ? [Date.parse(state.terminated.finishedAt)] : [],
  );
  // A container that was lost with its node has no time, and may have outlived the others by days.
  const areAllKnown = containerStatuses.every(({ state }) => state?.terminated?.finishedAt);
  return Math.max(...exits, exits.length > 0 && areAllKnown ? -Infinity : lastChangedAt(pod));
}

function lastChangedAt(pod: JobPod): number {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0, creationTimestamp } = pod.metadata;
  if (deletionTimestamp) return Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
  return Date.parse(conditionOf(pod, 'Ready')?.lastTransitionTime ?? creationTimestamp ?? '');
}
