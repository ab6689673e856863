import { Pods, type ObjectOf } from '@kcm/core';

/** What a budget reads of a pod. */
export const BudgetedPods = Pods.select(
  'metadata.labels',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
);
export type BudgetedPod = ObjectOf<typeof BudgetedPods>;

/** How long an eviction or a preemption has to delete its pod before it is taken to have failed. */
export const DELETION_TIMEOUT_MS = 120_000;
