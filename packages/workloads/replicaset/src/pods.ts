import { ReplicaSets, type Draft, type Pod, type ReplicaSet } from '@kcm/core';
import { podFromTemplate } from '@kcm/pod-control';

export function desiredReplicas({ spec }: ReplicaSet): number {
  return spec?.replicas ?? 1;
}

/** One more replica. */
export function podFor(replicaSet: ReplicaSet): Draft<Pod> {
  return podFromTemplate(ReplicaSets, replicaSet, replicaSet.spec?.template);
}
