import { isReady, type DaemonSet, type Model } from '@kcm/core';
import { isAvailable, type NodeState } from './node-plan.js';

type Status = Model<'V1DaemonSetStatus'>;

export const COUNTS = [
  'desired',
  'scheduled',
  'misscheduled',
  'ready',
  'available',
  'updated',
] as const;
export type Counts = Record<(typeof COUNTS)[number], number>;

export const noCounts = (): Counts => ({
  desired: 0,
  scheduled: 0,
  misscheduled: 0,
  ready: 0,
  available: 0,
  updated: 0,
});

/** What a node adds to the status. Of two pods, the one that was there first speaks for it. */
export function countsOf(state: NodeState): Counts {
  const {
    eligibility,
    pods: [pod],
  } = state;
  if (eligibility === 'gone') return noCounts();
  if (eligibility !== 'eligible') return { ...noCounts(), misscheduled: pod ? 1 : 0 };
  if (!pod) return { ...noCounts(), desired: 1 };
  return {
    desired: 1,
    scheduled: 1,
    misscheduled: 0,
    ready: Number(isReady(pod)),
    available: Number(isAvailable(pod, state)),
    updated: Number(state.isUpdated(pod)),
  };
}

/** The status as the apiserver would store it, which leaves out some zeros. */
export function statusOf(set: DaemonSet, counts: Counts, collisionCount: number): Status {
  return {
    ...set.status,
    observedGeneration: set.metadata.generation,
    collisionCount: collisionCount || set.status?.collisionCount,
    desiredNumberScheduled: counts.desired,
    currentNumberScheduled: counts.scheduled,
    numberMisscheduled: counts.misscheduled,
    numberReady: counts.ready,
    numberAvailable: counts.available || undefined,
    numberUnavailable: counts.desired - counts.available || undefined,
    updatedNumberScheduled: counts.updated || undefined,
  };
}

/** Whether a status begins or ends a change, and so is written without delay. */
export function isUrgent({ status: stored }: DaemonSet, next: Status): boolean {
  const isComplete =
    !next.numberUnavailable && (next.updatedNumberScheduled ?? 0) === next.desiredNumberScheduled;
  return isComplete || next.observedGeneration !== stored?.observedGeneration;
}
