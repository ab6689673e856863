import {
  adoptable,
  byController,
  indexed,
  option,
  Pods,
  ReplicaSets,
  type Deployments,
  type ReconcileContext,
  type StatusPacer,
  type StatusTurns,
} from '@kcm/core';
import type { Finding } from './conditions.js';
import type { Template } from './template.js';

export const related = { replicaSets: adoptable(ReplicaSets) };
/** Recreate and `after-termination` need to know only whether a pod has finished. */
export const watches = { pods: indexed(Pods.select('status.phase'), byController) };
export const options = {
  workers: option.integer(
    'concurrent-deployment-syncs',
    5,
    'How many Deployments are reconciled at a time.',
    { min: 1 },
  ),
  terminatingReplicas: option.gate(
    'DeploymentReplicaSetTerminatingReplicas',
    false,
    'Report status.terminatingReplicas.',
  ),
};

/** What is remembered of one Deployment. Losing it costs at most a write or a ReplicaSet. */
export interface Memory {
  readonly pacer: StatusPacer;
  /** How the rollout began, until a status says so. */
  beginning?: Finding;
  /** A ReplicaSet that was sent with this template, and has not been seen since. */
  unchecked?: { readonly name: string; readonly template?: Template };
  /** The warnings about its annotations that have been given. */
  warned?: readonly string[];
}

/** What a reconcile of a Deployment works with. */
export type Context = ReconcileContext<{
  for: typeof Deployments;
  related: typeof related;
  watches: typeof watches;
  options: typeof options;
  state: { readonly turns: StatusTurns };
  memory: Memory;
}>;
