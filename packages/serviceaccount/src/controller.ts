import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const serviceAccountController = defineCustomController({
  name: 'serviceaccount-controller',
  aliases: ['serviceaccount'],
  start: () => undefined,
});
