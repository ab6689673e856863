import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const endpointSliceController = defineCustomController({
  name: 'endpointslice-controller',
  aliases: ['endpointslice'],
  start: () => undefined,
});
