import type { Deployment, Model, ReplicaSet } from '@kcm/core';
import { MAX_INT32, sizeOf } from './bounds.js';
import type { Condition, Conditions, Finding } from './conditions.js';

export type Status = Model<'V1DeploymentStatus'>;

/** The status that goes with each reason of the Progressing condition. */
const STATUS_OF = {
  NewReplicaSetCreated: 'True',
  FoundNewReplicaSet: 'True',
  ReplicaSetUpdated: 'True',
  NewReplicaSetAvailable: 'True',
  ReplicaSetCreateError: 'False',
  ProgressDeadlineExceeded: 'False',
  DeploymentPaused: 'Unknown',
  DeploymentResumed: 'Unknown',
};

export function progressing(reason: keyof typeof STATUS_OF, message: string): Finding {
  return { type: 'Progressing', status: STATUS_OF[reason], reason, message };
}

export function hasDeadline({ spec }: Deployment): boolean {
  return (spec?.progressDeadlineSeconds ?? MAX_INT32) !== MAX_INT32;
}

/** Whether a status says that the rollout of the present spec is over. */
export function isComplete(deployment: Deployment, status: Status | undefined): boolean {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status ?? {};
  return (
    (status?.observedGeneration ?? 0) >= (deployment.metadata.generation ?? 0) &&
    [replicas, updatedReplicas, availableReplicas].every((count) => count === sizeOf(deployment))
  );
}

/** Time spent paused does not count against the deadline, but pausing does not undo a timeout. */
export function notePause(deployment: Deployment, conditions: Conditions): void {
  const reason = conditions.get('Progressing')?.reason;
  if (reason === 'ProgressDeadlineExceeded') return;
  if (deployment.spec?.paused) {
    conditions.set(progressing('DeploymentPaused', 'Deployment is paused'));
  } else if (reason === 'DeploymentPaused') {
    conditions.set(progressing('DeploymentResumed', 'Deployment is resumed'));
  }
}

/** Judges a rollout by how `next` compares with the stored status. */
export function noteProgress(
  deployment: Deployment,
  conditions: Conditions,
  { current, next, now }: { current?: ReplicaSet; next: Status; now: number },
): void {
  const known = conditions.get('Progressing');
  // Scaling or losing pods after a rollout is no new rollout.
  if (known?.reason === 'NewReplicaSetAvailable' && oldPodsIn(next) === 0) return;
  const subject = `${current ? 'ReplicaSet' : 'Deployment'} "${(current ?? deployment).metadata.name}"`;
  if (isComplete(deployment, next)) {
    conditions.set(
      progressing('NewReplicaSetAvailable', `${subject} has successfully progressed.`),
    );
  } else if (hasAdvanced(deployment.status ?? {}, next)) {
    conditions.renew(progressing('ReplicaSetUpdated', `${subject} is progressing.`));
  } else if (now >= (deadlineOf(deployment, known) ?? Infinity)) {
    conditions.set(
      progressing('ProgressDeadlineExceeded', `${subject} has timed out progressing.`),
    );
  }
}

/** When a rollout with this Progressing condition times out, if it can. */
export function deadlineOf(
  deployment: Deployment,
  { reason, lastUpdateTime }: Partial<Condition> = {},
): number | undefined {
  const isOver = reason === 'NewReplicaSetAvailable' || reason === 'ProgressDeadlineExceeded';
  if (isOver || !lastUpdateTime || !hasDeadline(deployment)) return undefined;
  // The stored time is rounded down, so one more second keeps the verdict from coming early.
  return Date.parse(lastUpdateTime) + ((deployment.spec?.progressDeadlineSeconds ?? 0) + 1) * 1000;
}

function hasAdvanced(before: Status, after: Status): boolean {
  const counts = ['updatedReplicas', 'readyReplicas', 'availableReplicas'] as const;
  return (
    oldPodsIn(after) < oldPodsIn(before) ||
    counts.some((count) => (after[count] ?? 0) > (before[count] ?? 0))
  );
}

function oldPodsIn({ replicas = 0, updatedReplicas = 0 }: Status): number {
  return replicas - updatedReplicas;
}
