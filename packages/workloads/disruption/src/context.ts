import {
  byController,
  indexed,
  matching,
  type PodDisruptionBudget,
  type PodDisruptionBudgets,
  type ReconcileContext,
} from '@kcm/core';
import { BudgetedPods } from './pods.js';
import { workloads } from './scale.js';
import { MarkedPods } from './stale-conditions.js';

export const related = {
  // An empty selector matches every pod of the namespace, and an absent one none.
  pods: matching(indexed(BudgetedPods, byController), ({ spec }: PodDisruptionBudget) =>
    spec?.selector ? [spec.selector] : [],
  ),
};
export const watches = { ...workloads, markedPods: MarkedPods };

export type Context = ReconcileContext<{
  for: typeof PodDisruptionBudgets;
  related: typeof related;
  watches: typeof watches;
  /** The reasons of the events that the last reconcile had cause for. */
  memory: Set<string>;
}>;
