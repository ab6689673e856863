import {
  CSIDrivers,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  type ObjectOf,
} from '@kcm/core';

const DISKS = [
  'awsElasticBlockStore',
  'gcePersistentDisk',
  'azureDisk',
  'azureFile',
  'cinder',
  'vsphereVolume',
  'portworxVolume',
  'fc',
  'iscsi',
] as const;

export const PodView = Pods.select(
  'spec.securityContext.seLinuxOptions',
  'spec.securityContext.seLinuxChangePolicy',
  ...(['containers', 'initContainers', 'ephemeralContainers'] as const).flatMap(
    (list) =>
      [`spec.${list}.securityContext.seLinuxOptions`, `spec.${list}.volumeMounts.name`] as const,
  ),
  'spec.volumes.name?',
  'spec.volumes.persistentVolumeClaim.claimName',
  'spec.volumes.ephemeral.volumeClaimTemplate.spec.volumeMode',
  ...DISKS.map((disk) => `spec.volumes.${disk}` as const),
  'status.phase',
);
export type Pod = ObjectOf<typeof PodView>;

export const ClaimView = PersistentVolumeClaims.select('spec.volumeName', 'status.phase');

export const VolumeView = PersistentVolumes.select(
  'metadata.labels',
  'metadata.annotations[kubernetes.io/azure-file-resource-group]',
  'spec.claimRef.namespace',
  'spec.claimRef.name',
  'spec.claimRef.uid',
  'spec.csi.driver',
  'spec.csi.volumeHandle',
  ...DISKS.map((disk) => `spec.${disk}` as const),
);

export const DriverView = CSIDrivers.select('spec.seLinuxMount');
