import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const replicaSetController = defineCustomController({
  name: 'replicaset-controller',
  aliases: ['replicaset'],
  start: () => undefined,
});
