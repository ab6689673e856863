import { isTerminating } from '@kcm/core';
import { DELETION_TIMEOUT_MS, type BudgetedPod } from './pods.js';

/**
 * What has come of an entry in `status.disruptedPods`. The apiserver writes one when it allows an
 * eviction, and then deletes the pod.
 */
export type Eviction =
  | { readonly state: 'done' }
  | { readonly state: 'pending'; readonly leftMs: number }
  | { readonly state: 'failed'; readonly pod: BudgetedPod };

export function evictionOf(pod: BudgetedPod | undefined, evictedAt: string, now: number): Eviction {
  const at = Date.parse(evictedAt);
  if (!pod || isTerminating(pod)) return { state: 'done' };
  const leftMs = at + DELETION_TIMEOUT_MS - now;
  return leftMs > 0 ? { state: 'pending', leftMs } : { state: 'failed', pod };
}
