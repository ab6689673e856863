import { isReady, type Metrics } from '@kcm/core';
import type { RankedPod } from './scale-down-order.js';

const RATIO = {
  name: 'replicaset_controller_sorting_deletion_age_ratio',
  help: 'The age of a ready pod that a scale-down chose, over that of the youngest ready one.',
  buckets: [0.25, 0.5, 1, 2, 4, 8],
};

/** Shows how far scale-downs stray from taking the youngest pod. */
export function observeDeletionAges(
  { metrics, now }: { readonly metrics: Metrics; readonly now: number },
  pods: readonly RankedPod[],
  doomed: readonly RankedPod[],
): void {
  const agesOf = (some: readonly RankedPod[]): number[] =>
    some
      .filter(isReady)
      .map(({ metadata }) => now - Date.parse(metadata.creationTimestamp ?? ''))
      .filter((ageMs) => ageMs > 0);
  const youngestMs = agesOf(pods).reduce((least, ageMs) => Math.min(least, ageMs), Infinity);
  for (const ageMs of agesOf(doomed)) metrics.histogram(RATIO).observe(ageMs / youngestMs);
}
