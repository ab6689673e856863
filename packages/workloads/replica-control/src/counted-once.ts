import type { KubeObject } from '@kcm/core';

/** Each pod once. A create that takes the name of an unanswered one can resolve to a pod that was already counted. */
export function countedOnce<T extends KubeObject>(pods: readonly T[]): T[] {
  return [...new Map(pods.map((pod) => [pod.metadata.uid, pod])).values()];
}
