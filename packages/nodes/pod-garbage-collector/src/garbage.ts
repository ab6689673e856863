import {
  isFinished,
  isReady,
  isTerminating,
  Nodes,
  Pods,
  type Index,
  type ObjectOf,
} from '@kcm/core';
import { disruptionTarget } from '@kcm/eviction';

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

export const SweptPods = Pods.select(
  'metadata.creationTimestamp',
  'metadata.deletionGracePeriodSeconds',
  'metadata.generation',
  'spec.nodeName',
  'status.phase',
  'status.reason',
);
export const SweptNodes = Nodes.select(
  `spec.taints[key=${OUT_OF_SERVICE}].key`,
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
);
export type SweptPod = ObjectOf<typeof SweptPods>;
export type SweptNode = ObjectOf<typeof SweptNodes>;

/** Why a pod is collected. These are the `reason` labels of the metrics. */
export type Reason = 'terminated' | 'unscheduled' | 'orphaned' | 'out-of-service';

/** Files the pods that may be garbage whatever their node's state, under the reason. */
export const byReason: Index<SweptPod> = (pod) => {
  const reasons: Reason[] = isFinished(pod) ? ['terminated'] : [];
  return isTerminating(pod) && !pod.spec?.nodeName ? [...reasons, 'unscheduled'] : reasons;
};

/** Whether an operator has declared a node dead, and its kubelet does not say otherwise. */
export function isOutOfService(node: SweptNode): boolean {
  return !isReady(node) && !!node.spec?.taints?.some(({ key }) => key === OUT_OF_SERVICE);
}

/** Whether all has been done to a pod that can be, and only its finalizers keep it. */
export function isCollected(pod: SweptPod): boolean {
  const { deletionGracePeriodSeconds, finalizers = [] } = pod.metadata;
  return isFinished(pod) && deletionGracePeriodSeconds === 0 && finalizers.length > 0;
}

/** The finished pods beyond the threshold: evicted ones first, and then the oldest. */
export function surplus(finished: readonly SweptPod[], threshold: number): SweptPod[] {
  if (threshold <= 0 || finished.length <= threshold) return [];
  const ranked = finished.map((pod) => {
    const { creationTimestamp = '', name } = pod.metadata;
    const isEvicted = pod.status?.phase === 'Failed' && pod.status.reason === 'Evicted';
    return { pod, rank: `${isEvicted ? 0 : 1} ${creationTimestamp} ${name}` };
  });
  return ranked
    .sort((a, b) => Number(a.rank > b.rank) - Number(a.rank < b.rank))
    .slice(0, finished.length - threshold)
    .map(({ pod }) => pod);
}

/** The status patch for a pod that no kubelet will finish. A Job's failure policy reads the condition. */
export function failedStatus(pod: SweptPod, reason: Reason, now: number): object {
  const disruption = { reason: 'DeletionByPodGC', message: 'PodGC: node no longer exists' };
  const conditions = reason === 'orphaned' ? [disruptionTarget(pod, disruption, now)] : undefined;
  return { phase: 'Failed', observedGeneration: pod.metadata.generation, conditions };
}
