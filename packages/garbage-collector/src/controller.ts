import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const garbageCollector = defineCustomController({
  name: 'garbage-collector-controller',
  aliases: ['garbagecollector'],
  start: () => undefined,
});
