import { createHash } from 'node:crypto';
import type { Model } from '@kcm/core';
import type { CsiIdentity } from '@kcm/volume-sources';

const CSI_NAME = /^kubernetes\.io\/csi\/([^^]+)\^(.+)$/s;
const DIRECT_NAME = /^(kubernetes\.io\/(?:fc|iscsi))\/./;

/** A disk, as one PersistentVolume or one pod describes it. */
export interface Volume {
  /** What kubelet calls it in `volumesInUse` and looks for in `volumesAttached`. It is the queue's key. */
  readonly name: string;
  /** What events call it. */
  readonly label: string;
  /** Whether several nodes may have it at once. */
  readonly isShared: boolean;
  /** What its VolumeAttachment points to, if it has one. */
  readonly source?: Model<'V1VolumeAttachmentSource'>;
  /** Portworx is the one in-tree plugin whose migration is up to each node. */
  readonly isInTreePortworx?: boolean;
  /** Why we cannot attach it. */
  readonly problem?: string;
  /** Whether it belongs to a CSI driver, under a name that we could not work out. */
  readonly isUnnamed?: boolean;
}

/** The reverse of `csiVolumeName`. */
export function csiIdentityOf(volumeName: string): CsiIdentity | undefined {
  const [, driver, volumeHandle] = CSI_NAME.exec(volumeName) ?? [];
  return driver && volumeHandle ? { driver, volumeHandle } : undefined;
}

/** Fibre Channel and iSCSI: kubelet connects them itself, and the entry in `volumesAttached` is its permit. */
export function isDirect(volumeName: string): boolean {
  return DIRECT_NAME.test(volumeName);
}

/** Its plugin as metrics name it, or `undefined` for a name that we do not understand. */
export function pluginOf(volumeName: string): string | undefined {
  const csi = csiIdentityOf(volumeName);
  return csi ? `kubernetes.io/csi:${csi.driver}` : DIRECT_NAME.exec(volumeName)?.[1];
}

/** The name under which kubelet looks for the VolumeAttachment. */
export function attachmentName({ driver, volumeHandle }: CsiIdentity, nodeName: string): string {
  const digest = createHash('sha256').update(volumeHandle + driver + nodeName);
  return `csi-${digest.digest('hex')}`;
}
