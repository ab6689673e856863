import { intOrPercent, type Deployment, type ReplicaSet } from '@kcm/core';

/** The largest count that the API holds. As a deadline or a history limit, it means none. */
export const MAX_INT32 = 2 ** 31 - 1;

/** What a rollout must stay within. */
export interface Bounds {
  readonly replicas: number;
  /** The most that the ReplicaSets may ask for together. */
  readonly maxTotal: number;
  /** The fewest available pods that scaling down may leave. */
  readonly minAvailable: number;
}

export function boundsOf(deployment: Deployment): Bounds {
  const replicas = sizeOf(deployment);
  if (isRecreate(deployment)) return { replicas, maxTotal: replicas, minAvailable: replicas };
  const { maxSurge, maxUnavailable } = deployment.spec?.strategy?.rollingUpdate ?? {};
  const surge = Math.ceil(intOrPercent(maxSurge, replicas));
  // Both can round to zero, and then nothing could ever move.
  const unavailable = Math.floor(intOrPercent(maxUnavailable, replicas)) || (surge === 0 ? 1 : 0);
  return {
    replicas,
    maxTotal: replicas + surge,
    minAvailable: Math.max(0, replicas - unavailable),
  };
}

export function isRecreate({ spec }: Deployment): boolean {
  return spec?.strategy?.type === 'Recreate';
}

/** How many pods it asks for. */
export function sizeOf({ spec }: Deployment | ReplicaSet): number {
  return spec?.replicas ?? 1;
}
