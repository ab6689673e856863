import { conditionOf, isTerminating, Nodes, Pods, type ObjectOf } from '@kcm/core';

export const TaintedNodes = Nodes.select('spec.taints[effect=NoExecute]');
export const ToleratingPods = Pods.select(
  'spec.nodeName',
  'spec.tolerations',
  'status.conditions[type=DisruptionTarget].type',
  'status.conditions[type=DisruptionTarget].status',
);
/** Only ever read live, so no cache holds these times. */
export const LivePods = Pods.select(
  'metadata.creationTimestamp',
  'metadata.generation',
  'spec.tolerations',
  'status.conditions.type',
  'status.conditions.status',
  'status.conditions.reason',
  'status.conditions.lastTransitionTime',
);

export type TaintedNode = ObjectOf<typeof TaintedNodes>;
export type ToleratingPod = ObjectOf<typeof ToleratingPods>;
export type LivePod = ObjectOf<typeof LivePods>;

/** Whether a pod is leaving and says why. One that is only leaving is still marked, for its Job's failure policy. */
export function isEvicted(pod: ToleratingPod | LivePod): boolean {
  return isTerminating(pod) && conditionOf(pod, 'DisruptionTarget')?.status === 'True';
}
