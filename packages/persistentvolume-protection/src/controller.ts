import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const persistentVolumeProtection = defineCustomController({
  name: 'persistentvolume-protection-controller',
  aliases: ['pv-protection'],
  start: () => undefined,
});
