import { DaemonSets, deepEqual, isReady, isTerminating, Pods, type DaemonSet } from '@kcm/core';
import { inBatches } from '@kcm/pod-control';
import {
  beyondLimit,
  pruneHistory,
  recordTemplate,
  type History,
  type Revision,
} from '@kcm/revision-history';
import { pods, type Context } from './context.js';
import { PodWriter } from './pod-writer.js';
import { byPlace, HASH_LABEL, hashOf, placeIn } from './pods.js';
import { Progress } from './progress.js';
import { isUrgent, statusOf, type Counts } from './status.js';
import { stepsFor } from './steps.js';
import { updatePlans } from './update-plans.js';

const KIND = { resource: DaemonSets, hashLabel: HASH_LABEL };
const STATUS_DELAY_MS = 500;

/** Records the template, catches up with the nodes that have changed, takes the steps that are due, and reports. */
export async function reconcile(set: DaemonSet, context: Context): Promise<void> {
  const { api, clock, explain, requeueAfter, state } = context;
  if (isTerminating(set)) {
    explain('It is being deleted, so no pods are made or removed.');
    state.delete(set.metadata.uid);
    return;
  }
  const progress = state.get(set.metadata.uid) ?? new Progress();
  state.set(set.metadata.uid, progress);

  const history = await recordTemplate(KIND, set, context);
  const hash = hashFor(history.latest);
  await updatePlans(set, [hash, ...history.equivalent.map(hashFor)], progress, context);
  const { creations, deletions, updating, notes } = stepsFor(set, progress.plans);
  notes.forEach(explain);
  const { available, desired } = progress.plans.totals;
  if (available < desired) context.reportWait();
  context.reportWait(Pods, () =>
    pods.of(set, context.caches.pods).filter((pod) => !isReady(pod) || isTerminating(pod)),
  );

  const writer = new PodWriter(set, hash, progress, context);
  // A refusal ends its batches, so the update has its own, which no other node can hold up.
  for (const isUpdate of [false, true]) {
    const isDue = (node: string): boolean => updating.has(node) === isUpdate;
    await inBatches(
      api,
      deletions.filter(({ node }) => isDue(node)),
      ({ node, ...deletion }) => writer.delete(node, deletion),
    );
    await inBatches(api, creations.filter(isDue), (node) => writer.create(node));
  }
  if (progress.plans.recheckAt < Infinity) requeueAfter(progress.plans.recheckAt - clock.now());
  await report(set, progress.plans.totals, history, context);
  // The cache does not yet show which revisions the pods that were just adopted are of.
  if (progress.unclaimedPods.size === 0)
    await pruneHistory(api, surplusRevisions(set, history, context));
}

/** Someone may have taken the label off. */
function hashFor(revision: Revision): string {
  return hashOf(revision) ?? revision.metadata.uid;
}

/** A revision that has a pod is kept, and counts against the limit. */
function surplusRevisions(set: DaemonSet, { earlier }: History, { caches }: Context): Revision[] {
  const limit = set.spec?.revisionHistoryLimit ?? 10;
  const unused = earlier.filter(
    (one) => caches.pods.count(byPlace, placeIn(set, 'hash', hashFor(one))) === 0,
  );
  return beyondLimit(unused, Math.max(0, limit - (earlier.length - unused.length)));
}

async function report(
  set: DaemonSet,
  counts: Counts,
  { collisionCount }: History,
  { api, caches, hasWaited }: Context,
): Promise<void> {
  // It may have been edited meanwhile. The status still says which generation it is for.
  const latest = caches.primary.get(set.metadata);
  if (latest?.metadata.uid !== set.metadata.uid) return;
  const status = statusOf(set, counts, collisionCount);
  if (deepEqual(status, latest.status)) return;
  if (isUrgent(latest, status) || hasWaited('status', STATUS_DELAY_MS)) {
    await api.updateStatus(DaemonSets, { ...latest, status });
  }
}
