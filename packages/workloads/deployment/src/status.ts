import { conditionOf, isTerminating, type Deployment, type ReplicaSet } from '@kcm/core';
import { boundsOf, MAX_INT32, sizeOf } from './bounds.js';
import { Conditions, type Finding } from './conditions.js';
import { isObserved, membersOf, total, type Family } from './family.js';
import {
  hasDeadline,
  isComplete,
  notePause,
  noteProgress,
  progressing,
  type Status,
} from './progress.js';

const AVAILABLE = {
  type: 'Available',
  status: 'True',
  reason: 'MinimumReplicasAvailable',
  message: 'Deployment has minimum availability.',
};
const UNAVAILABLE = {
  type: 'Available',
  status: 'False',
  reason: 'MinimumReplicasUnavailable',
  message: 'Deployment does not have minimum availability.',
};

export interface Circumstances {
  readonly now: number;
  /** False while it is paused, deleted, just being scaled, or cannot have its ReplicaSet. */
  readonly isRollingOut: boolean;
  /** How the rollout began or failed to, if the stored status does not say so yet. */
  readonly beginning?: Finding;
  readonly reportsTerminating?: boolean;
}

/** The status as the apiserver would store it, which leaves out zeros. */
export function statusOf(
  deployment: Deployment,
  family: Family,
  circumstances: Circumstances,
): Status {
  const { now, isRollingOut, reportsTerminating } = circumstances;
  const { current } = family;
  const sets = membersOf(family);
  const available = total(sets, ({ status }) => status?.availableReplicas);
  const unavailable = Math.min(MAX_INT32, Math.max(0, total(sets, sizeOf) - available));
  const next = {
    ...deployment.status,
    observedGeneration: deployment.metadata.generation,
    replicas: total(sets, ({ status }) => status?.replicas) || undefined,
    updatedReplicas: current?.status?.replicas || undefined,
    readyReplicas: total(sets, ({ status }) => status?.readyReplicas) || undefined,
    availableReplicas: available || undefined,
    unavailableReplicas: unavailable || undefined,
    terminatingReplicas: reportsTerminating ? terminatingIn(sets) : undefined,
  };

  const conditions = new Conditions(deployment.status?.conditions, now);
  if (hasDeadline(deployment)) noteBeginning(deployment, conditions, current, circumstances);
  conditions.set(available >= boundsOf(deployment).minAvailable ? AVAILABLE : UNAVAILABLE);
  if (isRollingOut) {
    if (hasDeadline(deployment)) noteProgress(deployment, conditions, { current, next, now });
    else conditions.remove('Progressing');
    noteReplicaFailure(conditions, sets);
  }
  return { ...next, conditions: conditions.list };
}

/** Whether a new status must be written without delay. Only the counts of a rollout under way can wait. */
export function isUrgent(deployment: Deployment, family: Family, next: Status): boolean {
  if (isComplete(deployment, deployment.status)) return true;
  if (isComplete(deployment, next)) return membersOf(family).every(isObserved);
  const stored = new Map(deployment.status?.conditions?.map(({ type, status }) => [type, status]));
  return (
    next.observedGeneration !== deployment.status?.observedGeneration ||
    next.conditions?.length !== deployment.status?.conditions?.length ||
    !!next.conditions?.some(({ type, status }) => stored.get(type) !== status)
  );
}

function noteBeginning(
  deployment: Deployment,
  conditions: Conditions,
  current: ReplicaSet | undefined,
  { beginning }: Circumstances,
): void {
  if (beginning?.status === 'True') conditions.renew(beginning);
  else if (beginning) conditions.set(beginning);
  if (!isTerminating(deployment)) notePause(deployment, conditions);
  if (current && !conditions.get('Progressing')) conditions.set(found(current));
}

/** The beginning of a rollout to a ReplicaSet that was there already. */
export function found({ metadata }: ReplicaSet): Finding {
  return progressing('FoundNewReplicaSet', `Found new replica set "${metadata.name}"`);
}

/** @param sets With the current one last, since its failure matters most. */
function noteReplicaFailure(conditions: Conditions, sets: readonly ReplicaSet[]): void {
  const failures = sets.map((set) => conditionOf(set, 'ReplicaFailure'));
  const failure = failures.at(-1) ?? failures.find(Boolean);
  if (failure) {
    const { type, status, reason, message, lastTransitionTime } = failure;
    conditions.set({ type, status, reason, message }, lastTransitionTime);
  } else conditions.remove('ReplicaFailure');
}

/** Unknown if a ReplicaSet has reported without it. */
function terminatingIn(sets: readonly ReplicaSet[]): number | undefined {
  const isKnown = sets.every(
    ({ status }) => !status?.observedGeneration || status.terminatingReplicas !== undefined,
  );
  return isKnown ? total(sets, ({ status }) => status?.terminatingReplicas) : undefined;
}
