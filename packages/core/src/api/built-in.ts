import type { Model, Whole } from './model.js';
import { defineResource, groupOf, type Resource } from './resource.js';

function builtIn<Body>(
  apiVersion: string,
  kind: string,
  scope: 'namespaced' | 'cluster',
): Resource<Whole<Body>> {
  return defineResource<Body>({
    group: groupOf(apiVersion),
    version: apiVersion.slice(apiVersion.indexOf('/') + 1),
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: scope === 'namespaced',
  });
}

export type Pod = Whole<Model<'V1Pod'>>;
export const Pods: Resource<Pod> = builtIn<Model<'V1Pod'>>('v1', 'Pod', 'namespaced');

export type Node = Whole<Model<'V1Node'>>;
export const Nodes: Resource<Node> = builtIn<Model<'V1Node'>>('v1', 'Node', 'cluster');

export type Service = Whole<Model<'V1Service'>>;
export const Services: Resource<Service> = builtIn<Model<'V1Service'>>(
  'v1',
  'Service',
  'namespaced',
);

export type Namespace = Whole<Model<'V1Namespace'>>;
export const Namespaces: Resource<Namespace> = builtIn<Model<'V1Namespace'>>(
  'v1',
  'Namespace',
  'cluster',
);

export type KubeEvent = Whole<Model<'CoreV1Event'>>;
export const Events: Resource<KubeEvent> = builtIn<Model<'CoreV1Event'>>(
  'v1',
  'Event',
  'namespaced',
);

export type ConfigMap = Whole<Model<'V1ConfigMap'>>;
export const ConfigMaps: Resource<ConfigMap> = builtIn<Model<'V1ConfigMap'>>(
  'v1',
  'ConfigMap',
  'namespaced',
);

export type Secret = Whole<Model<'V1Secret'>>;
export const Secrets: Resource<Secret> = builtIn<Model<'V1Secret'>>('v1', 'Secret', 'namespaced');

export type ServiceAccount = Whole<Model<'V1ServiceAccount'>>;
export const ServiceAccounts: Resource<ServiceAccount> = builtIn<Model<'V1ServiceAccount'>>(
  'v1',
  'ServiceAccount',
  'namespaced',
);

export type PersistentVolume = Whole<Model<'V1PersistentVolume'>>;
export const PersistentVolumes: Resource<PersistentVolume> = builtIn<Model<'V1PersistentVolume'>>(
  'v1',
  'PersistentVolume',
  'cluster',
);

export type PersistentVolumeClaim = Whole<Model<'V1PersistentVolumeClaim'>>;
export const PersistentVolumeClaims: Resource<PersistentVolumeClaim> = builtIn<
  Model<'V1PersistentVolumeClaim'>
>('v1', 'PersistentVolumeClaim', 'namespaced');

export type Deployment = Whole<Model<'V1Deployment'>>;
export const Deployments: Resource<Deployment> = builtIn<Model<'V1Deployment'>>(
  'apps/v1',
  'Deployment',
  'namespaced',
);

export type ReplicaSet = Whole<Model<'V1ReplicaSet'>>;
export const ReplicaSets: Resource<ReplicaSet> = builtIn<Model<'V1ReplicaSet'>>(
  'apps/v1',
  'ReplicaSet',
  'namespaced',
);

export type HorizontalPodAutoscaler = Whole<Model<'V2HorizontalPodAutoscaler'>>;
export const HorizontalPodAutoscalers: Resource<HorizontalPodAutoscaler> = builtIn<
  Model<'V2HorizontalPodAutoscaler'>
>('autoscaling/v2', 'HorizontalPodAutoscaler', 'namespaced');

export type Lease = Whole<Model<'V1Lease'>>;
export const Leases: Resource<Lease> = builtIn<Model<'V1Lease'>>(
  'coordination.k8s.io/v1',
  'Lease',
  'namespaced',
);

export type EndpointSlice = Whole<Model<'V1EndpointSlice'>>;
export const EndpointSlices: Resource<EndpointSlice> = builtIn<Model<'V1EndpointSlice'>>(
  'discovery.k8s.io/v1',
  'EndpointSlice',
  'namespaced',
);

export type VolumeAttachment = Whole<Model<'V1VolumeAttachment'>>;
export const VolumeAttachments: Resource<VolumeAttachment> = builtIn<Model<'V1VolumeAttachment'>>(
  'storage.k8s.io/v1',
  'VolumeAttachment',
  'cluster',
);

export type CSIDriver = Whole<Model<'V1CSIDriver'>>;
export const CSIDrivers: Resource<CSIDriver> = builtIn<Model<'V1CSIDriver'>>(
  'storage.k8s.io/v1',
  'CSIDriver',
  'cluster',
);

export type CSINode = Whole<Model<'V1CSINode'>>;
export const CSINodes: Resource<CSINode> = builtIn<Model<'V1CSINode'>>(
  'storage.k8s.io/v1',
  'CSINode',
  'cluster',
);

export type CustomResourceDefinition = Whole<Model<'V1CustomResourceDefinition'>>;
export const CustomResourceDefinitions: Resource<CustomResourceDefinition> = builtIn<
  Model<'V1CustomResourceDefinition'>
>('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'cluster');

export type APIService = Whole<Model<'V1APIService'>>;
export const APIServices: Resource<APIService> = builtIn<Model<'V1APIService'>>(
  'apiregistration.k8s.io/v1',
  'APIService',
  'cluster',
);
