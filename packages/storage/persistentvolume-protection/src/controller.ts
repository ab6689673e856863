import { allow, defineController, PersistentVolumes } from '@kcm/core';
import { protect } from '@kcm/protection';
import { reasonToKeep } from './binding.js';

/** Keeps a deleted PersistentVolume until it is no longer bound to a claim. */
export const persistentVolumeProtection = defineController({
  name: 'persistentvolume-protection-controller',
  aliases: ['pv-protection'],
  serviceAccount: 'pv-protection-controller',
  queueName: 'pvprotection',
  eventSource: false,
  for: PersistentVolumes,
  permissions: [allow(PersistentVolumes, 'update')],

  reconcile: (volume, context) =>
    protect(volume, context, {
      kind: PersistentVolumes,
      finalizer: 'kubernetes.io/pv-protection',
      reasonToKeep: () => reasonToKeep(volume),
      reasonToRelease: 'It is bound to no claim, so it may go.',
    }),
});
