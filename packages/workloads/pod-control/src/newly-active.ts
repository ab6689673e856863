import { controllerOf, type KubeObject } from '@kcm/core';
import { isActive, type CountedPod } from './counted-pods.js';

/**
 * The results of creates that add to an owner's active pods. A create that takes the name of an
 * unanswered one can resolve to the earlier pod, which may be counted already, have ended or have been released.
 */
export function newlyActive(
  owner: KubeObject,
  created: readonly CountedPod[],
  counted: readonly KubeObject[],
): CountedPod[] {
  if (created.length === 0) return [];
  const countedUids = new Set(counted.map(({ metadata }) => metadata.uid));
  return created.filter(
    (pod) =>
      !countedUids.has(pod.metadata.uid) &&
      isActive(pod) &&
      controllerOf(pod)?.uid === owner.metadata.uid,
  );
}
