import { hasFinalizer, type PersistentVolume, type PersistentVolumeClaim } from '@kcm/core';
import { migratedPluginNamed } from '@kcm/volume-sources';
import {
  annotated,
  annotationOf,
  BOUND_BY_CONTROLLER,
  isInTree,
  MIGRATED_TO,
  PROVISIONED_BY,
  withMigratedTo,
} from '../annotations.js';
import { HOST_PATH, IN_TREE_FINALIZER, isDeletable } from './host-path.js';

/** Where a volume stands with the claim that its `claimRef` gives by uid. */
export type Standing = 'binding' | 'bound' | 'released' | 'passed-over';

/** @param claim The claim of that name, if there is one. */
export function standingOf(volume: PersistentVolume, claim?: PersistentVolumeClaim): Standing {
  if (!claim || claim.metadata.uid !== volume.spec?.claimRef?.uid) return 'released';
  const name = claim.spec?.volumeName;
  if (!name) return 'binding';
  if (name === volume.metadata.name) return 'bound';
  // One that was provisioned for a claim which took another has never been used.
  const isDisposable =
    annotationOf(volume, PROVISIONED_BY) !== undefined &&
    volume.spec.persistentVolumeReclaimPolicy === 'Delete';
  return isDisposable ? 'released' : 'passed-over';
}

export type Reclaim =
  | { readonly action: 'retain' | 'recycle' }
  | { readonly action: 'delete'; readonly path: string }
  | { readonly action: 'leave'; readonly deleter: string }
  | { readonly action: 'fail'; readonly reason: string; readonly message: string };

/** What becomes of a released volume. An external provisioner watches for `Released`. */
export function reclaimOf(volume: PersistentVolume): Reclaim {
  const { persistentVolumeReclaimPolicy: policy, csi, nfs, hostPath } = volume.spec ?? {};
  if (policy !== 'Delete' && policy !== 'Recycle') return { action: 'retain' };
  const driver = annotationOf(volume, MIGRATED_TO);
  if (driver) return { action: 'leave', deleter: driver };
  if (policy === 'Recycle') {
    if (nfs ?? hostPath) return { action: 'recycle' };
    const message = 'No recycler plugin found for the volume!';
    return { action: 'fail', reason: 'VolumeFailedRecycle', message };
  }
  const deleter = annotationOf(volume, PROVISIONED_BY) ?? csi?.driver;
  if (deleter && !isInTree(deleter)) return { action: 'leave', deleter };
  if (hostPath && (deleter ?? HOST_PATH) === HOST_PATH) {
    if (isDeletable(hostPath.path)) return { action: 'delete', path: hostPath.path };
    const message = `host_path deleter only supports /tmp/.+ but received provided ${hostPath.path}`;
    return { action: 'fail', reason: 'VolumeFailedDelete', message };
  }
  const message = `error getting deleter volume plugin for volume "${volume.metadata.name}": no deletable volume plugin matched`;
  return { action: 'fail', reason: 'VolumeFailedDelete', message };
}

export function isReleased({ status }: PersistentVolume): boolean {
  return status?.phase === 'Released' || status?.phase === 'Failed';
}

/** The same object if it is in that phase, with any message that is given. */
export function volumeInPhase(
  volume: PersistentVolume,
  phase: 'Available' | 'Bound' | 'Released' | 'Failed',
  message?: string,
): PersistentVolume {
  const { status } = volume;
  if (status?.phase === phase && (message ?? status.message) === status.message) return volume;
  return { ...volume, status: { ...status, phase, message } };
}

/** A user's reservation outlives the claim, for the next one of its name. Ours does not. */
export function unbound(volume: PersistentVolume): PersistentVolume {
  const isOurs = annotationOf(volume, BOUND_BY_CONTROLLER) !== undefined;
  const claimRef = isOurs ? undefined : { ...volume.spec?.claimRef, uid: undefined };
  const spec = { ...volume.spec, claimRef };
  return { ...annotated(volume, { [BOUND_BY_CONTROLLER]: undefined }), spec };
}

/** Names a migrated volume's driver, and drops the in-tree finalizer once no in-tree plugin has a disk to delete. */
export function withMigration(volume: PersistentVolume): PersistentVolume {
  const provisioner = annotationOf(volume, PROVISIONED_BY);
  const marked = withMigratedTo(volume, provisioner);
  if (!provisioner || !isInTree(provisioner) || !hasFinalizer(volume, IN_TREE_FINALIZER))
    return marked;
  if (volume.spec?.persistentVolumeReclaimPolicy === 'Delete' && !migratedPluginNamed(provisioner))
    return marked;
  const finalizers = volume.metadata.finalizers?.filter((name) => name !== IN_TREE_FINALIZER);
  return { ...marked, metadata: { ...marked.metadata, finalizers } };
}
