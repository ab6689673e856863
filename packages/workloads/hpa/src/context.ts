import {
  byLabel,
  conditionOf,
  HorizontalPodAutoscalers,
  indexed,
  neededOnlyWith,
  ReplicaSets,
  type HorizontalPodAutoscaler,
  type Index,
  type ReconcileContext,
} from '@kcm/core';
import type { History } from './behavior/history.js';
import type { Monitor } from './monitor.js';
import type { options } from './options.js';
import type { Selectors } from './target/overlap.js';
import { ScaledPods } from './replicas/pods.js';
import type { Verdict } from './status.js';

/** Files an autoscaler under its namespace if its status says that it overlaps with another. */
export const overlapping: Index<HorizontalPodAutoscaler> = (autoscaler) =>
  conditionOf(autoscaler, 'ScalingActive')?.reason === 'AmbiguousSelector'
    ? [autoscaler.metadata.namespace ?? '']
    : [];

export const Autoscalers = indexed(HorizontalPodAutoscalers, overlapping);
export const watches = {
  pods: neededOnlyWith(indexed(ScaledPods, byLabel), HorizontalPodAutoscalers),
  replicaSets: ReplicaSets.select(),
};

/** What is kept about one autoscaler, for as long as its uid and the term last. */
export interface Memory {
  history?: History;
  /** Outlives a failed write of the status. */
  lastScaleTime?: string;
  /** A resize whose answer was lost. The next read shows whether it happened. */
  unconfirmed?: { readonly from: number; readonly to: number };
  foreignPods?: { readonly message: string; readonly warnedAt: number };
}

/** All that one evaluation of one autoscaler works with. */
export interface Context extends ReconcileContext<{
  for: typeof Autoscalers;
  watches: typeof watches;
  options: typeof options;
  memory: Memory;
}> {
  readonly autoscaler: HorizontalPodAutoscaler;
  readonly spec: NonNullable<HorizontalPodAutoscaler['spec']>;
  readonly selectors: Selectors;
  readonly monitor: Monitor;
  /** The conclusions so far, in order. */
  readonly verdicts: Verdict[];
}

/** Records a warning event on the autoscaler. */
export function warn({ events, autoscaler }: Context, reason: string, message: string): void {
  events.warning(HorizontalPodAutoscalers, autoscaler, reason, message);
}
