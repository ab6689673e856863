import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const attachDetachController = defineCustomController({
  name: 'persistentvolume-attach-detach-controller',
  aliases: ['attachdetach'],
  start: () => undefined,
});
