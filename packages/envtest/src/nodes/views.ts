import { Nodes, Pods, type ObjectOf } from '@kcm/core';

export const podView = Pods.select(
  'metadata.labels',
  'metadata.annotations',
  'metadata.deletionGracePeriodSeconds',
  'spec.nodeName',
  'spec.nodeSelector',
  'spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution',
  'spec.restartPolicy',
  'spec.tolerations',
  'spec.schedulerName',
  'spec.schedulingGates',
  'spec.readinessGates',
  'spec.containers.name',
  'spec.containers.image',
  'spec.initContainers.name',
  'spec.initContainers.image',
  'spec.initContainers.restartPolicy',
  'spec.volumes.persistentVolumeClaim.claimName',
  'status.phase',
  'status.startTime',
  'status.conditions.type',
  'status.conditions.status',
  'status.conditions.message',
  'status.containerStatuses.name',
  'status.containerStatuses.restartCount',
  'status.containerStatuses.state.waiting.reason',
  'status.containerStatuses.lastState',
);

export const nodeView = Nodes.select(
  'metadata.labels',
  'spec.unschedulable',
  'spec.taints',
  'status.conditions.type',
  'status.conditions.status',
);

/** What simulated nodes see of a pod: labels, annotations, placement, images, claims and state. */
export type SimulatedPod = ObjectOf<typeof podView>;
export type SimulatedNode = ObjectOf<typeof nodeView>;
