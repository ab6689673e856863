import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const persistentVolumeClaimProtection = defineCustomController({
  name: 'persistentvolumeclaim-protection-controller',
  aliases: ['pvc-protection'],
  start: () => undefined,
});
