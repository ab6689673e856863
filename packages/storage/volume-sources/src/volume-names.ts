import type { Model } from '@kcm/core';
import { migrate, type InTreeSources, type Origin } from './migration.js';

type DirectSources = Pick<Model<'V1Volume'>, 'fc' | 'iscsi'>;

export interface CsiIdentity {
  readonly driver: string;
  readonly volumeHandle: string;
}

export function csiVolumeName({ driver, volumeHandle }: CsiIdentity): string {
  return `kubernetes.io/csi/${driver}^${volumeHandle}`;
}

/** For Fibre Channel and iSCSI, which kubelet connects itself. */
export function directVolumeName({ fc, iscsi }: DirectSources): string | undefined {
  if (iscsi) return `kubernetes.io/iscsi/${iscsi.targetPortal}:${iscsi.iqn}:${iscsi.lun || 0}`;
  if (!fc) return undefined;
  const { targetWWNs = [], wwids = [], lun = 0 } = fc;
  const id = targetWWNs.length > 0 ? `[${targetWWNs.join(' ')}]:${lun}` : `[${wwids.join(' ')}]`;
  return `kubernetes.io/fc/${id}`;
}

/** What kubelet calls the disk behind a source, and its CSI driver if it has one. */
export function volumeNameOf(
  sources: InTreeSources & DirectSources,
  origin: Origin,
  csi?: CsiIdentity,
): { name: string; driver?: string } | undefined {
  const migration = csi ? { csi } : migrate(sources, origin);
  if (migration && 'csi' in migration) {
    return { name: csiVolumeName(migration.csi), driver: migration.csi.driver };
  }
  const name = directVolumeName(sources);
  return name ? { name } : undefined;
}
