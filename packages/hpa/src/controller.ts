import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const horizontalPodAutoscaler = defineCustomController({
  name: 'horizontal-pod-autoscaler-controller',
  aliases: ['horizontalpodautoscaling'],
  start: () => undefined,
});
