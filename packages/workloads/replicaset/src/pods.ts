import {
  conditionOf,
  isFinished,
  isReady,
  isTerminating,
  Pods,
  type Draft,
  type ObjectOf,
  type Pod,
  type ReplicaSet,
  controllerReference,
  ReplicaSets,
} from '@kcm/core';

/** The fields of a pod whose change wakes its ReplicaSet. */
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

/** When a ready pod became so, in milliseconds since the epoch, if it says. */
export function readySince(pod: CountedPod): number | undefined {
  const time = isReady(pod) ? conditionOf(pod, 'Ready')?.lastTransitionTime : undefined;
  return time ? Date.parse(time) : undefined;
}

export function desiredReplicas({ spec }: ReplicaSet): number {
  return spec?.replicas ?? 1;
}

/** One more replica. */
export function podFor(replicaSet: ReplicaSet): Draft<Pod> {
  const { namespace, name } = replicaSet.metadata;
  const { metadata, spec } = replicaSet.spec?.template ?? {};
  return {
    metadata: {
      namespace,
      generateName: `${name}-`,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
      finalizers: metadata?.finalizers,
      ownerReferences: [controllerReference(ReplicaSets, replicaSet)],
    },
    spec,
  };
}
