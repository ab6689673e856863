import { Nodes, Pods, Services, type Model, type ObjectOf } from '@kcm/core';

export const ServiceViews = Services.select(
  'metadata.creationTimestamp',
  'metadata.labels',
  'metadata.annotations[service.kubernetes.io/topology-mode]',
  'metadata.annotations[service.kubernetes.io/topology-aware-hints]',
  'spec.type',
  'spec.selector',
  'spec.clusterIP',
  'spec.ipFamilies',
  'spec.ports',
  'spec.publishNotReadyAddresses',
  'spec.trafficDistribution',
);

export const PodViews = Pods.select(
  'metadata.labels',
  'spec.nodeName',
  'spec.hostname',
  'spec.subdomain',
  'spec.containers.ports',
  'spec.initContainers[restartPolicy=Always].restartPolicy',
  'spec.initContainers[restartPolicy=Always].ports',
  'status.phase',
  'status.podIPs',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
);

export const NodeViews = Nodes.select(
  'metadata.labels[topology.kubernetes.io/zone]',
  'metadata.labels[node-role.kubernetes.io/control-plane]',
  'metadata.labels[node-role.kubernetes.io/master]',
  'status.allocatable[cpu]',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
);

export type ServiceView = ObjectOf<typeof ServiceViews>;
export type PodView = ObjectOf<typeof PodViews>;
export type NodeView = ObjectOf<typeof NodeViews>;
export type Endpoint = Model<'V1Endpoint'>;
export type Port = Model<'DiscoveryV1EndpointPort'>;
