import { intOrPercent, setCondition, type Model, type PodDisruptionBudget } from '@kcm/core';
import type { SelectedPods } from './selected-pods.js';

export type Status = Model<'V1PodDisruptionBudgetStatus'>;

export interface Observation {
  readonly pods: SelectedPods;
  /** The sum of the sizes of the pods' controllers, if `needsScale`. */
  readonly scale: number;
  /** The evictions that still count. */
  readonly disruptedPods: Readonly<Record<string, string>>;
  readonly now: number;
}

const type = 'DisruptionAllowed';

/** Whether the budget is measured against the size that the pods' controllers ask for. */
export function needsScale({ spec }: PodDisruptionBudget): boolean {
  return spec?.maxUnavailable !== undefined || typeof spec?.minAvailable === 'string';
}

export function statusOf(budget: PodDisruptionBudget, observation: Observation): Status {
  const { pods, disruptedPods, now } = observation;
  const { expectedPods, desiredHealthy } = targetsOf(budget, observation);
  const currentHealthy = pods.countHealthy(Object.keys(disruptedPods));
  // With nothing expected, the first pods to come would find a budget that is already open.
  const disruptionsAllowed = expectedPods > 0 ? Math.max(0, currentHealthy - desiredHealthy) : 0;
  const observedGeneration = budget.metadata.generation;
  const verdict =
    disruptionsAllowed > 0
      ? { status: 'True', reason: 'SufficientPods' }
      : { status: 'False', reason: 'InsufficientPods' };
  const condition = { type, ...verdict, message: '', observedGeneration };
  return {
    ...budget.status,
    observedGeneration,
    expectedPods,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed,
    disruptedPods: Object.keys(disruptedPods).length > 0 ? disruptedPods : undefined,
    conditions: setCondition(budget.status?.conditions, condition, now),
  };
}

/** A budget that cannot be worked out allows nothing, and keeps the rest of what it said. */
export function failedStatus(
  { status }: PodDisruptionBudget,
  message: string,
  now: number,
): Status {
  const { observedGeneration, conditions } = status ?? {};
  const condition = { type, status: 'False', reason: 'SyncFailed', message, observedGeneration };
  return {
    expectedPods: 0,
    desiredHealthy: 0,
    currentHealthy: 0,
    ...status,
    disruptionsAllowed: 0,
    conditions: setCondition(conditions, condition, now),
  };
}

/** Percentages round up. */
function targetsOf(
  budget: PodDisruptionBudget,
  { pods, scale }: Observation,
): Pick<Status, 'expectedPods' | 'desiredHealthy'> {
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  if (maxUnavailable !== undefined) {
    const unavailable = Math.ceil(intOrPercent(maxUnavailable, scale));
    return { expectedPods: scale, desiredHealthy: Math.max(0, scale - unavailable) };
  }
  if (minAvailable === undefined) return { expectedPods: 0, desiredHealthy: 0 };
  return {
    expectedPods: needsScale(budget) ? scale : pods.size,
    desiredHealthy: Math.ceil(intOrPercent(minAvailable, scale)),
  };
}
