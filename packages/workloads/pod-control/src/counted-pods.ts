import {
  conditionOf,
  controllerOf,
  isFinished,
  isReady,
  isTerminating,
  Pods,
  type KubeObject,
  type ObjectOf,
} from '@kcm/core';

/** The fields by which a workload selects and counts its pods. */
export const CountedPods = Pods.select(
  'metadata.labels',
  'metadata.creationTimestamp',
  'status.phase',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
);
export type CountedPod = ObjectOf<typeof CountedPods>;

/** Whether a pod counts as a replica. */
export function isActive(pod: CountedPod): boolean {
  return !isFinished(pod) && !isTerminating(pod);
}

type PhasedPod = Parameters<typeof isFinished>[0] & KubeObject;

/** Whether a change takes a pod that had not finished from its owner: it ends, goes or is released. */
export function hasLeft(pod: PhasedPod | undefined, previous: PhasedPod | undefined): boolean {
  return (
    !!previous &&
    !isFinished(previous) &&
    (!pod || isFinished(pod) || controllerOf(pod)?.uid !== controllerOf(previous)?.uid)
  );
}

/** When a ready pod became so, in milliseconds since the epoch, if it says. */
export function readySince(pod: CountedPod): number | undefined {
  const time = isReady(pod) ? conditionOf(pod, 'Ready')?.lastTransitionTime : undefined;
  return time ? Date.parse(time) : undefined;
}

/** When a pod has been ready for `minReadySeconds`. It is `Infinity` for one that is not ready. */
export function availableAt(pod: CountedPod, minReadySeconds: number | undefined): number {
  if (!minReadySeconds) return isReady(pod) ? -Infinity : Infinity;
  return (readySince(pod) ?? Infinity) + minReadySeconds * 1000;
}
