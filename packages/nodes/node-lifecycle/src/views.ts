import { conditionOf, Leases, Nodes, Pods, type ObjectOf } from '@kcm/core';

/** Conditions and taints are not filtered, since patches address them by position. */
const NODE_FIELDS = [
  'metadata.creationTimestamp',
  'metadata.labels',
  'spec.taints.key',
  'spec.taints.effect',
  'spec.unschedulable',
  'status.conditions.type',
  'status.conditions.status',
] as const;

/** A change to one of these fields wakes the node. */
export const ChangingNodes = Nodes.select(...NODE_FIELDS);
/** The same, with heartbeats. Nothing listens to this view, or to the Leases: the monitor samples them. */
export const MonitoredNodes = Nodes.select(...NODE_FIELDS, 'status.conditions.lastHeartbeatTime');
export const NodeLeases = Leases.select('spec.renewTime');
export const NodePods = Pods.select(
  'spec.nodeName',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
);

export type MonitoredNode = ObjectOf<typeof MonitoredNodes>;
export type NodePod = ObjectOf<typeof NodePods>;

/** The status of a node's or pod's `Ready` condition, if it has one. */
export function readinessOf(object: {
  readonly status?: { readonly conditions?: readonly { type: string; status: string }[] };
}): string | undefined {
  return conditionOf(object, 'Ready')?.status;
}
