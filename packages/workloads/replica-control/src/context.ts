import {
  adoptable,
  byController,
  indexed,
  option,
  type ReconcileContext,
  type Resource,
  type StatusPacer,
} from '@kcm/core';
import { CountedPods, type EarlyFailures } from '@kcm/pod-control';
import { selectorOf, type Owner } from './owner.js';
import { RankedPods } from './scale-down-order.js';
import type { NodeCache } from './surroundings.js';
import type { UnansweredDeletes } from './unanswered-deletes.js';

export const related = { pods: adoptable(CountedPods, selectorOf) };
export const watches = { ranked: indexed(RankedPods, byController) };
export const podDeletionCost = option.gate(
  'PodDeletionCost',
  true,
  'Scale down by the pod-deletion-cost annotation.',
);

export interface State {
  readonly failures: EarlyFailures;
  nodes?: NodeCache;
}

export interface Memory {
  readonly pacer: StatusPacer;
  /** Absent until there is one. */
  unansweredDeletes?: UnansweredDeletes;
  /** The warnings about its annotations that have been given. */
  warned?: readonly string[];
}

export type Context = ReconcileContext<{
  for: Resource<Owner>;
  related: typeof related;
  watches: typeof watches;
  options: { podDeletionCost: typeof podDeletionCost };
  state: State;
  memory: Memory;
}> & { readonly options: { readonly terminatingReplicas?: boolean } };
