import {
  byController,
  keyOf,
  PodDisruptionBudgets,
  type Index,
  type KubeObject,
  type PodDisruptionBudget,
} from '@kcm/core';
import { related, type Context } from './context.js';
import { needsScale } from './status.js';

/** Files the budgets that are measured against their workloads' sizes. */
export const sizedByNamespace: Index<PodDisruptionBudget> = (budget) =>
  needsScale(budget) ? [budget.metadata.namespace ?? ''] : [];

/** The keys of the budgets that count this workload's size: those that select one of its pods. */
export function budgetsSizedBy(
  { metadata: { namespace = '', uid } }: KubeObject,
  { primary: budgets, pods, replicaSets }: Context['caches'],
): Set<string> {
  if (budgets.count(sizedByNamespace, namespace) === 0) return new Set();
  const controllers = [
    uid,
    ...replicaSets.by(byController, uid).map(({ metadata }) => metadata.uid),
  ];
  const selecting = controllers
    .flatMap((controller) => pods.by(byController, controller))
    .flatMap((pod) => related.pods.parentsOf(pod, budgets, PodDisruptionBudgets));
  return new Set(selecting.map(keyOf));
}
