import {
  tryClaim,
  DaemonSets,
  deepEqual,
  forEachSliced,
  matchesSelector,
  type DaemonSet,
} from '@kcm/core';
import { NodeBackOff } from './back-off.js';
import { pods, type Context } from './context.js';
import { eligibilityFor } from './eligibility.js';
import { planFor, presentPods } from './node-plan.js';
import { NodePlans } from './node-plans.js';
import { byPlace, DaemonPods, isUpdated, nodeOf, placeIn, type DaemonPod } from './pods.js';
import { isUnclaimed, type Progress } from './progress.js';
import { countsOf } from './status.js';
import { strategyOf } from './strategy.js';

const UNDECIDED = { usesLimit: true, wait: 'a pod there could not be adopted or released' };

/** Claims pods, and plans anew for each node that has changed. Only a change to the set itself costs a look at every node. */
export async function updatePlans(
  set: DaemonSet,
  hashes: readonly string[],
  progress: Progress,
  context: Context,
): Promise<void> {
  const { caches, now } = context;
  const basis = { generation: set.metadata.generation, hashes };
  if (!deepEqual(basis, progress.basis)) {
    // A new template may be the cure, so it does not wait for the failures of the old one.
    if (hashes[0] !== progress.basis?.hashes[0]) progress.backOff = new NodeBackOff();
    progress.plans = new NodePlans();
    for (const { metadata } of caches.nodes.list()) progress.changedNodes.add(metadata.name);
    for (const pod of pods.of(set, caches.pods)) progress.notePod(set, pod);
    progress.basis = basis;
  }
  const { adopted, undecided } = await claimPods(set, progress, context);

  const { plans, backOff, changedNodes } = progress;
  progress.changedNodes = new Set();
  const eligibilityOf = eligibilityFor(set.spec?.template.spec);
  const rules = {
    isUpdated: (pod: DaemonPod) => isUpdated(pod, set, hashes),
    strategy: strategyOf(set),
    minReadySeconds: set.spec?.minReadySeconds,
    now,
  };
  await forEachSliced(
    [...changedNodes, ...adopted.keys(), ...undecided.keys(), ...plans.takeExpired(now)],
    (name) => {
      const cached = caches.pods
        .by(byPlace, placeIn(set, 'node', name))
        .filter(({ metadata }) => matchesSelector(set.spec?.selector, metadata.labels));
      const byUid = new Map(
        [...(adopted.get(name) ?? []), ...cached].map((pod) => [pod.metadata.uid, pod]),
      );
      const eligibility = eligibilityOf(caches.nodes.get({ name }));
      if (eligibility === 'gone') backOff.forget(name);
      const state = {
        ...rules,
        eligibility,
        pods: presentPods([...byUid.values()]),
        backOffUntil: backOff.until(name),
      };
      plans.set(name, undecided.has(name) ? UNDECIDED : planFor(state), countsOf(state));
    },
  );
}

/** Resolves to the pods whose owner the cache does not show yet, by node. */
async function claimPods(
  set: DaemonSet,
  { unclaimedPods }: Progress,
  { api, caches }: Context,
): Promise<Record<'adopted' | 'undecided', Map<string, DaemonPod[]>>> {
  const candidates: DaemonPod[] = [];
  for (const name of unclaimedPods) {
    const pod = caches.pods.get({ namespace: set.metadata.namespace, name });
    if (pod && isUnclaimed(set, pod)) candidates.push(pod);
    else unclaimedPods.delete(name);
  }
  const request = { owner: set, ownerResource: DaemonSets, resource: DaemonPods, candidates };
  const { controlled, undecided } = await tryClaim(api, request);
  return { adopted: groupedByNode(controlled), undecided: groupedByNode(undecided) };
}

function groupedByNode(all: readonly DaemonPod[]): Map<string, DaemonPod[]> {
  const groups = new Map<string, DaemonPod[]>();
  for (const pod of all) {
    const node = nodeOf(pod);
    if (node === undefined) continue;
    const group = groups.get(node) ?? [];
    group.push(pod);
    groups.set(node, group);
  }
  return groups;
}
