import { isReady, matchesSelector, removeCondition, setCondition, type Model } from '@kcm/core';
import { availableAt, type CountedPod } from '@kcm/pod-control';
import type { Owner } from './owner.js';
import { desiredReplicas } from './pods.js';

type Status = Model<'V1ReplicaSetStatus'>;

/** Why pods could not be made or removed. */
export interface Failure {
  readonly reason: 'FailedCreate' | 'FailedDelete';
  readonly message: string;
}

export interface Observation {
  /** The active pods. */
  readonly pods: readonly CountedPod[];
  /** Absent unless terminating pods are reported. */
  readonly terminating?: number;
  readonly failure?: Failure;
  readonly now: number;
}

/** The status as the apiserver would store it, which leaves out most zeros. */
export function statusOf(owner: Owner, observation: Observation): Status {
  const { pods, terminating, now } = observation;
  const matchLabels = owner.spec?.template?.metadata?.labels;
  const count = (test: (pod: CountedPod) => boolean): number | undefined =>
    pods.filter(test).length || undefined;
  return {
    ...owner.status,
    observedGeneration: owner.metadata.generation,
    replicas: pods.length,
    fullyLabeledReplicas: count((pod) => matchesSelector({ matchLabels }, pod.metadata.labels)),
    readyReplicas: count(isReady),
    availableReplicas: count((pod) => availableAt(pod, owner.spec?.minReadySeconds) <= now),
    terminatingReplicas: terminating,
    conditions: conditionsOf(owner, observation),
  };
}

/** The time until the next ready pod has been so for `minReadySeconds`, if any is waiting. */
export function nextAvailableInMs(owner: Owner, { pods, now }: Observation): number | undefined {
  const soonest = pods
    .map((pod) => availableAt(pod, owner.spec?.minReadySeconds) - now)
    .reduce((least, waitMs) => (waitMs > 0 ? Math.min(least, waitMs) : least), Infinity);
  return soonest === Infinity ? undefined : soonest;
}

/**
 * Whether a new status must be written without delay. A rollout waits for the last pod to be ready,
 * and would remove too many pods if it did not hear of a loss.
 */
export function isUrgent(owner: Owner, next: Status): boolean {
  const { readyReplicas: ready = 0, availableReplicas: available = 0 } = next;
  const stored = owner.status;
  return (
    (ready === next.replicas &&
      ready === desiredReplicas(owner) &&
      (available === ready || ready !== stored?.readyReplicas)) ||
    ready < (stored?.readyReplicas ?? 0) ||
    available < (stored?.availableReplicas ?? 0) ||
    next.conditions?.length !== stored?.conditions?.length
  );
}

/** A lasting failure keeps its first message: each names another pod, and would cost a write. */
function conditionsOf(owner: Owner, { failure, now }: Observation): Status['conditions'] {
  const stored = owner.status?.conditions;
  const type = 'ReplicaFailure';
  const style = { rewriteOn: 'reason', movesToEnd: true } as const;
  const conditions = failure
    ? setCondition(stored, { type, status: 'True', ...failure }, now, style)
    : removeCondition(stored, type);
  return conditions.length > 0 ? conditions : undefined;
}
