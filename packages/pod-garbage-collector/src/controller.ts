import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const podGarbageCollector = defineCustomController({
  name: 'pod-garbage-collector-controller',
  aliases: ['podgc'],
  start: () => undefined,
});
