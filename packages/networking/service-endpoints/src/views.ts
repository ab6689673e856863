import { Pods, Services, type ObjectOf } from '@kcm/core';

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

export type ServiceView = ObjectOf<typeof ServiceViews>;
export type PodView = ObjectOf<typeof PodViews>;
