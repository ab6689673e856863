import {
  addFinalizer,
  allow,
  defineController,
  hasFinalizer,
  isTerminating,
  PersistentVolumes,
  removeFinalizer,
} from '@kcm/core';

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
    if (volume.status?.phase === 'Bound') {
      const { namespace = '', name = '' } = volume.spec?.claimRef ?? {};
      explain(`It is kept while it is bound to the claim ${namespace}/${name}.`);
      return;
    }
    explain('It is bound to no claim, so it may go.');
    // The update carries the version that was judged, so it fails if the volume has since been bound.
    await removeFinalizer(api, PersistentVolumes, volume, FINALIZER);
  },
});
