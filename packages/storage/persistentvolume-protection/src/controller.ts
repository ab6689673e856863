import {
  addFinalizer,
  allow,
  defineController,
  hasFinalizer,
  isTerminating,
  PersistentVolumes,
  removeFinalizer,
} from '@kcm/core';
import { reasonToKeep } from './binding.js';

const FINALIZER = 'kubernetes.io/pv-protection';

/** Keeps a deleted PersistentVolume until it is no longer bound to a claim. */
export const persistentVolumeProtection = defineController({
  name: 'persistentvolume-protection-controller',
  aliases: ['pv-protection'],
  serviceAccount: 'pv-protection-controller',
  queueName: 'pvprotection',
  eventSource: false,
  for: PersistentVolumes,
  permissions: [allow(PersistentVolumes, 'update')],

  async reconcile(volume, { api, explain }) {
    await addFinalizer(api, PersistentVolumes, volume, FINALIZER);
    if (!isTerminating(volume) || !hasFinalizer(volume, FINALIZER)) return;
    const reason = reasonToKeep(volume);
    explain(reason ?? 'It is bound to no claim, so it may go.');
    if (reason) return;
    // The update carries the version that was judged, so it fails if the volume has since been bound.
    await removeFinalizer(api, PersistentVolumes, volume, FINALIZER);
  },
});
