import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const namespaceController = defineCustomController({
  name: 'namespace-controller',
  aliases: ['namespace'],
  start: () => undefined,
});
