import { isTerminating, type Model, type StatefulSet } from '@kcm/core';
import { availableAt, type CountedPod } from '@kcm/pod-control';
import { revisionOf } from './identity.js';
import { isAvailable, isRunningAndReady, isUpdated, type Replicas } from './replicas.js';

type Status = Model<'V1StatefulSetStatus'>;
export type RevisionStatus = Pick<Status, 'currentRevision' | 'updateRevision' | 'collisionCount'>;

/** The status as the apiserver would store it, which leaves out most zeros. */
export function statusOf(replicas: Replicas, revisions: RevisionStatus): Status {
  const { set, updateRevisions } = replicas;
  const pods = [...replicas.pods.values()];
  const staying = pods.filter((pod) => !isTerminating(pod));
  const updated = staying.filter((pod) => isUpdated(pod, replicas)).length;
  const available = pods.filter((pod) => isAvailable(pod, replicas)).length;
  const isComplete =
    [pods.length, updated, available].every((count) => count === (set.spec?.replicas ?? 1)) ||
    updateRevisions.has(revisions.currentRevision ?? '');
  const current = staying.filter((pod) => revisionOf(pod) === revisions.currentRevision).length;
  return {
    ...set.status,
    ...revisions,
    ...(isComplete && { currentRevision: revisions.updateRevision }),
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    readyReplicas: pods.filter(isRunningAndReady).length || undefined,
    availableReplicas: available,
    currentReplicas: (isComplete ? updated : current) || undefined,
    updatedReplicas: updated || undefined,
  };
}

/** The time until the next ready pod has been so for `minReadySeconds`. It is `Infinity` if none is waiting. */
export function nextAvailableInMs({ set, pods, now }: Replicas): number {
  const waitOf = (pod: CountedPod): number => availableAt(pod, set.spec?.minReadySeconds) - now;
  return [...pods.values()]
    .map(waitOf)
    .reduce((least, ms) => (ms > 0 ? Math.min(least, ms) : least), Infinity);
}

/** Whether a status says more than that a change is making progress, and so is written without delay. */
export function isUrgent({ spec, status: stored }: StatefulSet, next: Status): boolean {
  const { readyReplicas: ready = 0 } = next;
  return (
    next.observedGeneration !== stored?.observedGeneration ||
    next.currentRevision !== stored?.currentRevision ||
    next.updateRevision !== stored?.updateRevision ||
    ready < (stored?.readyReplicas ?? 0) ||
    (ready === next.replicas && ready === spec?.replicas)
  );
}
