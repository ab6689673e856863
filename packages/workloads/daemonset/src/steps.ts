import { counted, type DaemonSet } from '@kcm/core';
import type { Deletion } from './node-plan.js';
import { firstOf, type NodePlans } from './node-plans.js';
import { limitOf, strategyOf } from './strategy.js';

/** The most nodes that one reconcile gives a pod, and the most that it takes pods from. */
const BURST = 250;
const MOST_NODES_NAMED = 5;

export interface Steps {
  /** The nodes that get a pod. */
  readonly creations: readonly string[];
  readonly deletions: readonly (Deletion & { readonly node: string })[];
  /** The nodes among those whose turn in the update has come. */
  readonly updating: ReadonlySet<string>;
  /** What is done, and why no more. */
  readonly notes: readonly string[];
}

/** What each node needs by itself, and as much of the update as its limit has room for. */
export function stepsFor(set: DaemonSet, plans: NodePlans): Steps {
  const { needingPod, withDeletions, outdated, usingLimit, waiting } = plans.nodes;
  const { desired, available, updated } = plans.totals;
  const strategy = strategyOf(set);
  const limit = limitOf(set, desired);
  const updating = firstOf(outdated, Math.min(BURST, limit - usingLimit.size));

  const creations = firstOf(needingPod, BURST);
  const deletions = firstOf(withDeletions, BURST).flatMap(
    (node) => plans.get(node)?.deletions?.map((deletion) => ({ node, ...deletion })) ?? [],
  );
  for (const node of updating) {
    const pod = plans.get(node)?.outdated;
    if (strategy === 'maxSurge') creations.push(node);
    else if (pod) deletions.push({ node, pod, reason: 'outdated' });
  }

  const notes = [
    `${counted(desired, 'node')} should run it. ${counted(available, 'has', 'have')} an available pod, and ${updated} an updated one.`,
  ];
  if (creations.length > 0) notes.push(`Creating pods for ${listed(creations)}.`);
  if (deletions.length > 0) {
    notes.push(
      `Deleting ${listed(deletions.map(({ pod, reason }) => `${pod.metadata.name} (${reason})`))}.`,
    );
  }
  if (outdated.size > updating.length) {
    const inUse = usingLimit.size + updating.length;
    const state = strategy === 'maxSurge' ? 'two pods' : 'no available pod';
    notes.push(
      `${outdated.size - updating.length} nodes wait to be updated: ${strategy} allows ${limit} with ${state}, and there are ${inUse}.`,
    );
  }
  if (strategy === 'OnDelete' && updated < desired)
    notes.push('With OnDelete, a pod is updated only when it is deleted.');
  for (const node of firstOf(waiting, MOST_NODES_NAMED))
    notes.push(`Node ${node}: ${plans.get(node)?.wait ?? ''}.`);
  if (waiting.size > MOST_NODES_NAMED)
    notes.push(`${waiting.size - MOST_NODES_NAMED} more nodes are waiting.`);
  return { creations, deletions, updating: new Set(updating), notes };
}

function listed(items: readonly string[]): string {
  const rest = items.length - MOST_NODES_NAMED;
  return items.slice(0, MOST_NODES_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
