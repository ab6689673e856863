import {
  counted,
  deepEqual,
  formatSelector,
  inParallel,
  keyOf,
  messageOf,
  PodDisruptionBudgets,
  Pods,
  type PodDisruptionBudget,
} from '@kcm/core';
import type { Context, Progress } from './context.js';
import { evictionOf } from './evictions.js';
import { BudgetedPods } from './pods.js';
import { expectedScale } from './scale.js';
import { podsOf } from './selection.js';
import { failedStatus, needsScale, statusOf, type Status } from './status.js';

/** Nothing announces that an owner of another kind has come or gained a scale. */
const RETRY_MS = 15_000;
const MOST_NAMED = 3;

type Announce = (type: 'normal' | 'warning', reason: string, message: string) => void;

/** Counts a budget's pods, and says how many of them may be evicted. */
export async function reconcile(budget: PodDisruptionBudget, context: Context): Promise<void> {
  const { api, events, explain, memory, now, state } = context;
  const progress = state.get(budget.metadata.uid) ?? {};
  state.set(budget.metadata.uid, progress);
  const said = new Set(memory);
  memory.clear();
  // Once for as long as the cause lasts, since every change to a pod leads here.
  const announce: Announce = (type, reason, message) => {
    explain(message);
    memory.add(reason);
    if (!said.has(reason)) events[type](PodDisruptionBudgets, budget, reason, message);
  };
  const status = await count(budget, progress, context, announce).catch((error: unknown) => {
    context.signal.throwIfAborted();
    const message = messageOf(error);
    announce(
      'warning',
      'CalculateExpectedPodCountFailed',
      `Failed to calculate the number of expected pods: ${message}`,
    );
    context.requeueAfter(RETRY_MS);
    return failedStatus(budget, message, now);
  });
  progress.status = status;
  // This conflicts if the apiserver has charged an eviction since the cached version.
  if (!deepEqual(status, budget.status)) {
    await api.updateStatus(PodDisruptionBudgets, { ...budget, status });
  }
}

async function count(
  budget: PodDisruptionBudget,
  progress: Progress,
  context: Context,
  announce: Announce,
): Promise<Status> {
  const { caches, now, explain } = context;
  const pods = podsOf(budget, progress, caches);
  // Begun before anything is awaited, so that the pods and their evictions come from one moment of the cache.
  const [disruptedPods, scale] = await Promise.all([
    pendingEvictions(budget, context),
    needsScale(budget) ? expectedScale(pods.representatives, context) : 0,
  ]);
  if (pods.size === 0) announce('normal', 'NoPods', 'No matching pods found');
  if (needsScale(budget) && pods.hasUnmanaged) {
    announce(
      'warning',
      'UnmanagedPods',
      `Pods selected by this PodDisruptionBudget (selector: ${formatSelector(budget.spec?.selector ?? {})}) were found to be unmanaged. As a result, the status of the PDB cannot be calculated correctly, which may result in undefined behavior. To account for these pods please set ".spec.minAvailable" field of the PDB to an integer value.`,
    );
  }
  const status = statusOf(budget, { pods, scale, disruptedPods, now });
  const { currentHealthy, desiredHealthy, disruptionsAllowed } = status;
  explain(
    `${counted(currentHealthy, 'pod is', 'pods are')} healthy and ${desiredHealthy} must stay so, which allows ${counted(disruptionsAllowed, 'eviction')}.`,
  );
  const { unready } = pods;
  if (unready.length > 0) {
    const names = unready.slice(0, MOST_NAMED).map(({ metadata }) => metadata.name);
    explain(`${counted(unready.length, 'is', 'are')} not ready, such as ${names.join(', ')}.`);
    context.reportWait(Pods, () => unready);
  }
  return status;
}

/**
 * The entries of `disruptedPods` that still count. A cache that lags may lack the pod, or show it
 * as healthy long after it went, so only its showing the deletion ends one without a live read.
 */
async function pendingEvictions(
  budget: PodDisruptionBudget,
  { api, caches, events, explain, now, requeueAfter }: Context,
): Promise<Record<string, string>> {
  const { namespace } = budget.metadata;
  const entries = Object.entries(budget.status?.disruptedPods ?? {}).map(([name, at]) => ({
    name,
    at,
    cached: caches.pods.get({ namespace, name }),
  }));
  const kept = await inParallel(entries, async ({ name, at, cached }) => {
    let eviction = evictionOf(cached, at, now);
    if (!cached || eviction.state === 'failed') {
      const live = await api.lookUp(BudgetedPods, { namespace, name });
      eviction = evictionOf(live, at, now);
      const isReplaced = cached !== undefined && cached.metadata.uid !== live?.metadata.uid;
      const isCacheBehind = isReplaced || (eviction.state === 'done' && live !== undefined);
      if (isCacheBehind) eviction = { state: 'pending', leftMs: 0 };
    }
    if (eviction.state === 'failed') {
      const message = `Pod was expected by PDB ${keyOf(budget.metadata)} to be deleted but it wasn't`;
      events.warning(Pods, eviction.pod, 'NotDeleted', message);
    }
    if (eviction.state !== 'pending') return [];
    explain(`The eviction of ${name} has been allowed, and counts until the pod is deleted.`);
    requeueAfter(eviction.leftMs);
    return [[name, at] as const];
  });
  return Object.fromEntries(kept.flat());
}
