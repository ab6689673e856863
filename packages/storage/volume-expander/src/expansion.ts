import { PersistentVolumeClaims, PersistentVolumes, Quantity, type ObjectOf } from '@kcm/core';
import { migratedPluginOf } from '@kcm/volume-sources';

/** Names the CSI driver whose resizer is to expand the volume of an in-tree plugin. */
export const RESIZER = 'volume.kubernetes.io/storage-resizer';

export const ClaimView = PersistentVolumeClaims.select(
  `metadata.annotations[${RESIZER}]`,
  'spec.volumeName',
  'spec.resources.requests',
  'status.phase',
  'status.capacity',
);
type Claim = ObjectOf<typeof ClaimView>;

/** One field of each source is enough to show which it is. */
export const VolumeView = PersistentVolumes.select(
  'spec.claimRef.uid',
  'spec.awsElasticBlockStore.volumeID',
  'spec.gcePersistentDisk.pdName',
  'spec.azureDisk.diskName',
  'spec.azureFile.shareName',
  'spec.cinder.volumeID',
  'spec.vsphereVolume.volumePath',
  'spec.portworxVolume.volumeID',
  'spec.flexVolume.driver',
);

/** Whether a bound claim asks for more than it has. */
export function wantsMore({ spec, status }: Claim): boolean {
  if (status?.phase !== 'Bound') return false;
  const request = Quantity.parse(spec?.resources?.requests?.storage ?? 0);
  return request.compare(Quantity.parse(status.capacity?.storage ?? 0)) > 0;
}

/** Who expands a volume. A CSI driver's resizer finds its own volumes, but has to be told of migrated ones. */
export function handOverOf({ spec }: ObjectOf<typeof VolumeView>): {
  resizer?: string;
  message: string;
  isUnsupported?: boolean;
} {
  if (spec?.flexVolume) {
    const message = `this controller manager runs no FlexVolume driver, so it cannot expand a volume of ${spec.flexVolume.driver}`;
    return { message, isUnsupported: true };
  }
  const migrated = migratedPluginOf(spec);
  if (!migrated) return { message: 'waiting for an external controller to expand this PVC' };
  const message = `CSI migration enabled for ${migrated.plugin}; waiting for external resizer to expand the pvc`;
  return { resizer: migrated.driver, message };
}
