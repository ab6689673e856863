import {
  CSIDrivers,
  CSINodes,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  VolumeAttachments,
  type ObjectOf,
} from '@kcm/core';

const IN_TREE_DISKS = [
  'awsElasticBlockStore',
  'gcePersistentDisk',
  'azureDisk',
  'azureFile',
  'cinder',
  'vsphereVolume',
  'portworxVolume',
  'fc',
  'iscsi',
  'flexVolume.driver',
  'rbd.image',
  'photonPersistentDisk.pdID',
] as const;

function disksAt<Prefix extends string>(
  prefix: Prefix,
): `${Prefix}.${(typeof IN_TREE_DISKS)[number]}`[] {
  return IN_TREE_DISKS.map((path) => `${prefix}.${path}` as const);
}

/**
 * Of a token, configMap or secret volume this keeps `{}`, and of a running container `{ state: {} }`,
 * so that ordinary pods share all of it. The fields of a state only show which state it is.
 */
export const PodView = Pods.select(
  'metadata.creationTimestamp',
  'spec.nodeName',
  'spec.volumes.name?',
  'spec.volumes.persistentVolumeClaim.claimName',
  'spec.volumes.ephemeral.volumeClaimTemplate.spec.volumeMode',
  ...disksAt('spec.volumes'),
  'status.phase',
  'status.containerStatuses.state.waiting.reason',
  'status.containerStatuses.state.terminated.exitCode',
  'status.initContainerStatuses.state.waiting.reason',
  'status.initContainerStatuses.state.terminated.exitCode',
  'status.ephemeralContainerStatuses.state.waiting.reason',
  'status.ephemeralContainerStatuses.state.terminated.exitCode',
);
export type Pod = ObjectOf<typeof PodView>;

export const NodeView = Nodes.select(
  'metadata.annotations[volumes.kubernetes.io/controller-managed-attach-detach]',
  'spec.taints[key=node.kubernetes.io/out-of-service].key',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.volumesAttached',
  'status.volumesInUse',
);
export type Node = ObjectOf<typeof NodeView>;

export const ClaimView = PersistentVolumeClaims.select('spec.volumeName', 'status.phase');
export type Claim = ObjectOf<typeof ClaimView>;

export const PersistentVolumeView = PersistentVolumes.select(
  'metadata.labels[failure-domain.beta.kubernetes.io/zone]',
  'metadata.labels[topology.kubernetes.io/zone]',
  'metadata.annotations[kubernetes.io/azure-file-resource-group]',
  'spec.accessModes',
  'spec.claimRef.namespace',
  'spec.claimRef.name',
  'spec.claimRef.uid',
  'spec.csi.driver',
  'spec.csi.volumeHandle',
  ...disksAt('spec'),
);
export type PersistentVolume = ObjectOf<typeof PersistentVolumeView>;

export const AttachmentView = VolumeAttachments.select(
  'metadata.creationTimestamp',
  'spec.attacher',
  'spec.nodeName',
  'spec.source.persistentVolumeName',
  'spec.source.inlineVolumeSpec.accessModes',
  'spec.source.inlineVolumeSpec.csi.driver',
  'spec.source.inlineVolumeSpec.csi.volumeHandle',
  'status.attached',
  'status.attachError.message',
  'status.detachError.message',
);
export type Attachment = ObjectOf<typeof AttachmentView>;

export const DriverView = CSIDrivers.select('spec.attachRequired');
export type Driver = ObjectOf<typeof DriverView>;

export const CsiNodeView = CSINodes.select(
  'metadata.annotations[storage.alpha.kubernetes.io/migrated-plugins]',
);
export type CsiNode = ObjectOf<typeof CsiNodeView>;
