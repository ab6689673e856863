import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type Pod = Whole<Model<'V1Pod'>>;
export const Pods: Resource<Pod> = /* @__PURE__ */ builtIn<Model<'V1Pod'>>(
  'v1',
  'Pod',
  'namespaced',
);

export type Node = Whole<Model<'V1Node'>>;
export const Nodes: Resource<Node> = /* @__PURE__ */ builtIn<Model<'V1Node'>>(
  'v1',
  'Node',
  'cluster',
);

export type Service = Whole<Model<'V1Service'>>;
export const Services: Resource<Service> = /* @__PURE__ */ builtIn<Model<'V1Service'>>(
  'v1',
  'Service',
  'namespaced',
);

export type Namespace = Whole<Model<'V1Namespace'>>;
export const Namespaces: Resource<Namespace> = /* @__PURE__ */ builtIn<Model<'V1Namespace'>>(
  'v1',
  'Namespace',
  'cluster',
);

export type KubeEvent = Whole<Model<'CoreV1Event'>>;
export const Events: Resource<KubeEvent> = /* @__PURE__ */ builtIn<Model<'CoreV1Event'>>(
  'v1',
  'Event',
  'namespaced',
);

export type ConfigMap = Whole<Model<'V1ConfigMap'>>;
export const ConfigMaps: Resource<ConfigMap> = /* @__PURE__ */ builtIn<Model<'V1ConfigMap'>>(
  'v1',
  'ConfigMap',
  'namespaced',
);

export type Secret = Whole<Model<'V1Secret'>>;
export const Secrets: Resource<Secret> = /* @__PURE__ */ builtIn<Model<'V1Secret'>>(
  'v1',
  'Secret',
  'namespaced',
);

export type ServiceAccount = Whole<Model<'V1ServiceAccount'>>;
export const ServiceAccounts: Resource<ServiceAccount> = /* @__PURE__ */ builtIn<
  Model<'V1ServiceAccount'>
>('v1', 'ServiceAccount', 'namespaced');

export type PersistentVolume = Whole<Model<'V1PersistentVolume'>>;
export const PersistentVolumes: Resource<PersistentVolume> = /* @__PURE__ */ builtIn<
  Model<'V1PersistentVolume'>
>('v1', 'PersistentVolume', 'cluster');

export type PersistentVolumeClaim = Whole<Model<'V1PersistentVolumeClaim'>>;
export const PersistentVolumeClaims: Resource<PersistentVolumeClaim> = /* @__PURE__ */ builtIn<
  Model<'V1PersistentVolumeClaim'>
>('v1', 'PersistentVolumeClaim', 'namespaced');

export type EndpointsObject = Whole<Model<'V1Endpoints'>>;
export const Endpoints: Resource<EndpointsObject> = /* @__PURE__ */ builtIn<Model<'V1Endpoints'>>(
  'v1',
  'Endpoints',
  'namespaced',
  'endpoints',
);

export type LimitRange = Whole<Model<'V1LimitRange'>>;
export const LimitRanges: Resource<LimitRange> = /* @__PURE__ */ builtIn<Model<'V1LimitRange'>>(
  'v1',
  'LimitRange',
  'namespaced',
);

export type PodTemplate = Whole<Model<'V1PodTemplate'>>;
export const PodTemplates: Resource<PodTemplate> = /* @__PURE__ */ builtIn<Model<'V1PodTemplate'>>(
  'v1',
  'PodTemplate',
  'namespaced',
);

export type ReplicationController = Whole<Model<'V1ReplicationController'>>;
export const ReplicationControllers: Resource<ReplicationController> = /* @__PURE__ */ builtIn<
  Model<'V1ReplicationController'>
>('v1', 'ReplicationController', 'namespaced');

export type ResourceQuota = Whole<Model<'V1ResourceQuota'>>;
export const ResourceQuotas: Resource<ResourceQuota> = /* @__PURE__ */ builtIn<
  Model<'V1ResourceQuota'>
>('v1', 'ResourceQuota', 'namespaced');
