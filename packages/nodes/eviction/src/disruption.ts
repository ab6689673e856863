import { conditionOf, isTerminating, Pods, timestamp, type ObjectOf, type Pass } from '@kcm/core';

const TYPE = 'DisruptionTarget';

/** Why a pod is being deleted. A Job's failure policy and a disruption budget read it. */
export interface Disruption {
  readonly reason: string;
  readonly message: string;
}

/** What `evict` needs of a pod. Read it live, so that no cache pays for these fields. */
export const EvictedPods = Pods.select(
  'metadata.generation',
  'status.conditions[type=DisruptionTarget].type',
  'status.conditions[type=DisruptionTarget].status',
  'status.conditions[type=DisruptionTarget].reason',
);

/** The condition, for a strategic patch of a pod's status. */
export function disruptionTarget(
  pod: { readonly metadata: { readonly generation?: number } },
  disruption: Disruption,
  now: number,
): object {
  return {
    type: TYPE,
    status: 'True',
    ...disruption,
    lastTransitionTime: timestamp(now),
    observedGeneration: pod.metadata.generation,
  };
}

/**
 * Marks a pod as the target of a disruption, and then deletes it with its own grace period. It needs
 * the permissions to patch `pods/status` and delete `pods`. Resolves to whether it deleted the pod:
 * one that is already terminating is only marked, and keeps the grace period that it was given.
 */
export async function evict(
  pod: ObjectOf<typeof EvictedPods>,
  disruption: Disruption,
  { api, now }: Pick<Pass, 'api' | 'now'>,
): Promise<boolean> {
  const marked = conditionOf(pod, TYPE);
  if (marked?.status !== 'True' || marked.reason !== disruption.reason) {
    const status = { conditions: [disruptionTarget(pod, disruption, now)] };
    await api.patch(EvictedPods, pod, { status }, { subresource: 'status', type: 'strategic' });
  }
  return !isTerminating(pod) && api.delete(EvictedPods, pod);
}
