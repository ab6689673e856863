import { conditionOf, isTerminating, Nodes, Pods, type ObjectOf } from '@kcm/core';

export const TaintedNodes = Nodes.select('spec.taints[effect=NoExecute]');
export const ToleratingPods = Pods.select(
  'spec.nodeName',
  'spec.tolerations',
  'status.conditions[type=DisruptionTarget].type',
  'status.conditions[type=DisruptionTarget].status',
);
/** These two are only ever read live, so no cache holds their times. */
export const LiveNodes = Nodes.select(
  'spec.taints[effect=NoExecute]',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
);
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
export type LiveNode = ObjectOf<typeof LiveNodes>;
export type LivePod = ObjectOf<typeof LivePods>;

/** Whether a pod is leaving and says why. One that is only leaving is still marked, for its Job's failure policy. */
export function isEvicted(pod: ToleratingPod | LivePod): boolean {
  return isTerminating(pod) && conditionOf(pod, 'DisruptionTarget')?.status === 'True';
}
