import { isReady, isTerminating, type Pod, type StatefulSet } from '@kcm/core';
import { availableAt, type CountedPod } from '@kcm/pod-control';
import { revisionOf } from './identity.js';

/** A set and its pods, as one reconcile sees them. */
export interface Replicas {
  readonly set: StatefulSet;
  /** By ordinal, also outside the set's range. */
  readonly pods: ReadonlyMap<number, CountedPod>;
  /** The names of the revisions whose template is the set's. */
  readonly updateRevisions: ReadonlySet<string>;
  readonly now: number;
}

export function isOrdered({ spec }: StatefulSet): boolean {
  return spec?.podManagementPolicy !== 'Parallel';
}

export function isRunningAndReady(pod: CountedPod): boolean {
  return pod.status?.phase === 'Running' && isReady(pod);
}

export function isAvailable(pod: CountedPod, { set, now }: Replicas): boolean {
  return isRunningAndReady(pod) && availableAt(pod, set.spec?.minReadySeconds) <= now;
}

export function isUpdated(pod: CountedPod, { updateRevisions }: Replicas): boolean {
  return updateRevisions.has(revisionOf(pod));
}

/** What a pod has yet to do before others may count on it, to end "Waiting for web-1 to". */
export function awaitedOf(pod: CountedPod, replicas: Replicas): string | undefined {
  if (isTerminating(pod)) return 'terminate';
  if (!isRunningAndReady(pod)) return 'be running and ready';
  return isAvailable(pod, replicas) ? undefined : 'stay ready for minReadySeconds';
}

/** Whether no container of a pod, init containers included, has ever started. */
export function hasNeverStarted({ status }: Pick<Pod, 'status'>): boolean {
  const containers = [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ];
  return (
    status?.phase === 'Pending' &&
    containers.every(
      ({ state, lastState, restartCount }) =>
        !state?.running && !state?.terminated && !lastState?.terminated && restartCount === 0,
    )
  );
}
