import {
  Pods,
  type Lookup,
  type ObjectOf,
  type Pass,
  type Queue,
  type ReplicaSet,
  type StatusPacer,
  type StatusTurns,
  type Term,
} from '@kcm/core';
import type { Finding } from './conditions.js';
import type { fingerprint, Template } from './template.js';

/** Recreate needs to know only whether a pod has finished. */
export const PodPhases = Pods.select('status.phase');

/** What is remembered of one Deployment. Losing it costs at most a write or a ReplicaSet. */
export interface Memory {
  readonly pacer: StatusPacer;
  /** How the rollout began, until a status says so. */
  beginning?: Finding;
  /** A ReplicaSet that was sent with this template, and has not been seen since. */
  unchecked?: { readonly name: string; readonly template?: Template };
}

/** What a reconcile of a Deployment works with. */
export interface Context extends Pass, Pick<Term, 'clock' | 'events' | 'isDryRun'> {
  readonly options: { readonly terminatingReplicas: boolean };
  readonly caches: {
    readonly replicaSets: Lookup<ReplicaSet>;
    readonly pods: Lookup<ObjectOf<typeof PodPhases>>;
  };
  readonly related: { readonly replicaSets: readonly ReplicaSet[] };
  readonly state: {
    readonly queue: Queue;
    readonly turns: StatusTurns;
    readonly fingerprintOf: typeof fingerprint;
  };
  readonly memory: Memory;
}
