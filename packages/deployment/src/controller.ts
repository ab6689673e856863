import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const deploymentController = defineCustomController({
  name: 'deployment-controller',
  aliases: ['deployment'],
  start: () => undefined,
});
