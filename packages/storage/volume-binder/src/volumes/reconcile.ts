import {
  hasFinalizer,
  isTerminating,
  isAddressable,
  keyOf,
  messageOf,
  removeFinalizer,
  PersistentVolumeClaims,
  PersistentVolumes,
  type ObjectName,
  type Outcome,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '@kcm/core';
import type { Context } from '../context.js';
import { periodMs } from '../options.js';
import { markFailed } from './mark-failed.js';
import { HOST_PATH, IN_TREE_FINALIZER, removeDirectory } from './host-path.js';
import {
  isReleased,
  reclaimOf,
  standingOf,
  unbound,
  volumeInPhase,
  withMigration,
} from './lifecycle.js';

/** Binding, and the phase `Bound`, are left to the claim's reconcile, so that the two never race to write. */
export async function reconcileVolume(
  volume: PersistentVolume,
  context: Context,
): Promise<Outcome> {
  const { api, caches, explain } = context;
  const migrated = withMigration(volume);
  if (migrated !== volume) {
    // The change brings the volume up again.
    await api.update(PersistentVolumes, migrated);
    return undefined;
  }

  const { namespace, name, uid } = volume.spec?.claimRef ?? {};
  if (!uid) return makeAvailable(volume, context);
  if (!namespace || !name) throw new Error('its claimRef has a uid but no namespace or name');
  const at = { namespace, name };
  const claim = caches.claims.get(at);
  const standing = standingOf(volume, claim);
  if (standing === 'released') return reclaim(volume, at, context);
  if (standing === 'passed-over') {
    explain(`The claim ${keyOf(at)} is bound to another volume, so this one is freed.`);
    await api.update(PersistentVolumes, unbound(volume));
    return undefined;
  }
  explain(`It is ${standing === 'bound' ? 'bound to' : 'reserved for'} the claim ${keyOf(at)}.`);
  if (claim && standing === 'binding') warnOfVolumeMode(volume, claim, context);
  return undefined;
}

async function makeAvailable(
  volume: PersistentVolume,
  { api, matcher, wakeClaim }: Context,
): Promise<Outcome> {
  const available = volumeInPhase(volume, 'Available');
  if (available !== volume) return api.updateStatus(PersistentVolumes, available);
  const claimKey = matcher.offer(volume.metadata.name);
  if (claimKey) wakeClaim(claimKey);
  return undefined;
}

async function reclaim(
  volume: PersistentVolume,
  at: ObjectName,
  context: Context,
): Promise<Outcome> {
  const { api, explain, measures, options, recycler } = context;
  const next = reclaimOf(volume);
  const mustFail = next.action === 'fail' && volume.status?.phase !== 'Failed';
  if (!isReleased(volume) || mustFail || next.action === 'recycle' || next.action === 'delete') {
    if (![at.namespace ?? '', at.name].every(isAddressable)) {
      explain(
        'No claim can have the name in its claimRef, so it stays as it is until that is mended.',
      );
      return undefined;
    }
    // A provisioner deletes the disk of a released volume, and the cache may merely be behind.
    if (standingOf(volume, await api.get(PersistentVolumeClaims, at)) !== 'released') {
      explain(`The claim ${keyOf(at)} exists, though the cache does not show it yet.`);
      return { requeueAfterMs: periodMs(options) };
    }
  }
  if (!isReleased(volume))
    return api.updateStatus(PersistentVolumes, volumeInPhase(volume, 'Released'));
  switch (next.action) {
    case 'recycle':
      return recycler.recycle(volume, context);
    case 'delete':
      return deleteHostPath(volume, next.path, context);
    case 'retain':
      explain(`Its claim ${keyOf(at)} is gone. It is retained until its claimRef is removed.`);
      break;
    case 'leave':
      explain(
        `It is released, and waits for the external provisioner ${next.deleter} to delete it.`,
      );
      measures.begin('delete', volume, next.deleter);
      break;
    case 'fail':
      explain(next.message);
      if (!mustFail) break;
      await markFailed(volume, next.reason, next.message, context);
      if (next.reason === 'VolumeFailedDelete') measures.fail('delete', 'N/A');
  }
  return undefined;
}

async function deleteHostPath(
  volume: PersistentVolume,
  path: string,
  context: Context,
): Promise<void> {
  const { api, explain, isDryRun, measures } = context;
  // Done already. The path may by now be another volume's.
  if (isTerminating(volume) && !hasFinalizer(volume, IN_TREE_FINALIZER)) return;
  // Removing files cannot depend on the volume's version, as a write does.
  const live = await api.get(PersistentVolumes, volume.metadata);
  if (live?.metadata.resourceVersion !== volume.metadata.resourceVersion) {
    context.requeueAfter(1000);
    return;
  }
  explain(`Its claim is gone, so it is deleted with the directory ${path}.`);
  measures.begin('delete', volume, HOST_PATH);
  try {
    if (!isDryRun) await measures.timing('delete', removeDirectory(path));
  } catch (error) {
    await markFailed(volume, 'VolumeFailedDelete', messageOf(error), context);
    throw error;
  }
  await removeFinalizer(api, PersistentVolumes, volume, IN_TREE_FINALIZER);
  await api.delete(PersistentVolumes, volume);
}

function warnOfVolumeMode(
  volume: PersistentVolume,
  claim: PersistentVolumeClaim,
  { events }: Context,
): void {
  if (volume.spec?.volumeMode === claim.spec?.volumeMode) return;
  const cannotBind = (volumeName: string, claimName: string): string =>
    `Cannot bind PersistentVolume${volumeName} to requested PersistentVolumeClaim${claimName} due to incompatible volumeMode.`;
  const reason = 'VolumeMismatch';
  events.warning(PersistentVolumes, volume, reason, cannotBind('', ` "${claim.metadata.name}"`));
  events.warning(
    PersistentVolumeClaims,
    claim,
    reason,
    cannotBind(` "${volume.metadata.name}"`, ''),
  );
}
