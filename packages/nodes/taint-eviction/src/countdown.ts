import { conditionOf, toleratesTaint, type Taint, type Toleration } from '@kcm/core';
import { isHealthTaint } from '@kcm/eviction';
import type { LiveNode, LivePod, TaintedNode } from './views.js';

/** The API's times are rounded down to the second. */
const ROUNDING_MS = 1000;

/** A taint that a pod tolerates only for a while, or not at all. */
export interface Limit {
  readonly taint: Taint;
  readonly toleratedMs: number;
}

/** When a pod began to be under each taint that limits it, on the monotonic clock. */
export type Countdown = ReadonlyMap<string, number>;

export function noExecuteTaints(node: TaintedNode | undefined): Taint[] {
  return node?.spec?.taints?.filter(({ effect }) => effect === 'NoExecute') ?? [];
}

/** The first toleration that matches a taint decides. Without seconds it holds for ever. */
export function limitsOn(
  pod: { readonly spec?: { readonly tolerations?: readonly Toleration[] } },
  node: TaintedNode | undefined,
): Limit[] {
  return noExecuteTaints(node).flatMap((taint) => {
    const toleration = pod.spec?.tolerations?.find((one) => toleratesTaint(one, taint));
    const seconds = toleration ? toleration.tolerationSeconds : 0;
    return seconds === undefined ? [] : [{ taint, toleratedMs: Math.max(0, seconds) * 1000 }];
  });
}

/** Whether a node has become ready since it was given this taint for being unready. */
export function hasOutlived(node: LiveNode, taint: Taint): boolean {
  const { status, lastTransitionTime = '' } = conditionOf(node, 'Ready') ?? {};
  const isLater = Date.parse(lastTransitionTime) > Date.parse(taint.timeAdded ?? '');
  return isHealthTaint(taint) && status === 'True' && isLater;
}

/** A node that swings between not-ready and unreachable has been unwell all along. */
const idOf = (taint: Taint): string => (isHealthTaint(taint) ? '' : taint.key);

/** Starts the count for each new limit, and drops it for each that has gone. */
export function continued(
  before: Countdown | undefined,
  limits: readonly Limit[],
  now: number,
): Countdown {
  return new Map(limits.map(({ taint }) => [idOf(taint), before?.get(idOf(taint)) ?? now]));
}

/**
 * Takes over the count that an earlier leader had reached, going by when each taint was added and the pod was
 * bound. An unready node keeps a grace period in which to return, since it may only have been cut off
 * by whatever ended the last leader.
 */
export function backdated(
  countdown: Countdown | undefined,
  pod: LivePod,
  limits: readonly Limit[],
  time: { readonly now: number; readonly wallNow: number; readonly graceMs: number },
): Countdown {
  const boundAt = conditionOf(pod, 'PodScheduled')?.lastTransitionTime;
  const arrivedAt = Date.parse(boundAt ?? pod.metadata.creationTimestamp ?? '');
  return new Map(
    limits.map(({ taint, toleratedMs }) => {
      const since = Math.max(arrivedAt, Date.parse(taint.timeAdded ?? '')) + ROUNDING_MS;
      const mostMs = isHealthTaint(taint) ? toleratedMs - time.graceMs : Infinity;
      const elapsedMs = Math.min(time.wallNow - since, mostMs);
      const counted = countdown?.get(idOf(taint)) ?? time.now;
      return [idOf(taint), elapsedMs > 0 ? Math.min(counted, time.now - elapsedMs) : counted];
    }),
  );
}

/** The limit that runs out first, and how long it has left. */
export function soonest(
  countdown: Countdown,
  limits: readonly Limit[],
  now: number,
): (Limit & { readonly leftMs: number }) | undefined {
  return limits
    .map((limit) => {
      const elapsedMs = now - (countdown.get(idOf(limit.taint)) ?? now);
      return { ...limit, leftMs: limit.toleratedMs - elapsedMs };
    })
    .sort((a, b) => a.leftMs - b.leftMs)[0];
}
