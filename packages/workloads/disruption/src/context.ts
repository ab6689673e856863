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
import type { SelectedPods } from './selected-pods.js';
import { MarkedPods } from './stale-conditions.js';
import type { Status } from './status.js';

/** An empty selector matches every pod of the namespace, and an absent one none. */
export const selectedByBudget = matching(
  indexed(BudgetedPods, byController),
  ({ spec }: PodDisruptionBudget) => (spec?.selector ? [spec.selector] : []),
);
/** Its pods wake a budget, but do not come with it: see `SelectedPods`. */
const pods: typeof selectedByBudget = { ...selectedByBudget, of: () => [] };

export const related = { pods };
export const watches = { ...workloads, markedPods: MarkedPods };

/** What is kept of one budget between reconciles. */
export interface Progress {
  pods?: SelectedPods;
  /** The generation whose selector chose `pods`. */
  generation?: number;
  /** What the last reconcile arrived at. */
  status?: Status;
}

export type Context = ReconcileContext<{
  for: typeof PodDisruptionBudgets;
  related: typeof related;
  watches: typeof watches;
  /** By the budgets' uids. */
  state: Map<string, Progress>;
  /** The reasons of the events that the last reconcile had cause for. */
  memory: Set<string>;
}>;
