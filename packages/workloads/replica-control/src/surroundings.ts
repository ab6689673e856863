import { finishesWithin, Nodes, type Cache, type ObjectOf } from '@kcm/core';
import { isActive, SCALE_DOWN } from '@kcm/pod-control';
import type { Context } from './context.js';
import { resourceOf, type Owner } from './owner.js';
import type { Surroundings } from './spread.js';

const LabelledNodes = Nodes.select('metadata.labels');
export type NodeCache = Cache<ObjectOf<typeof LabelledNodes>>;

/** How long a scale-down waits for nodes to be listed, before it goes on without their labels. */
const PATIENCE_MS = 10_000;
const POLL_MS = 250;

/**
 * What a balanced scale-down needs to know of nodes and of other pods, or `undefined` while it waits.
 * Nodes are watched only from the first such scale-down, so that others need no right to list them.
 */
export async function surroundingsOf(
  owner: Owner,
  context: Context,
): Promise<Pick<Surroundings, 'podsWhere' | 'labelsOf'> | undefined> {
  const { caches, clock, events, explain, state } = context;
  const nodes = (state.nodes ??= context.watch(LabelledNodes));
  if (!nodes.isSynced && context.isDryRun) await finishesWithin(clock, PATIENCE_MS, nodes.synced);
  if (!nodes.isSynced) {
    if (!context.hasWaited('nodes', PATIENCE_MS)) {
      explain(`${SCALE_DOWN} needs the nodes' labels, so no pod is removed until they are listed.`);
      context.reportWait();
      context.requeueAfter(POLL_MS);
      return undefined;
    }
    const message = `Scaling down without regard to topology, since nodes cannot be listed: ${nodes.failure ?? 'there is no answer'}`;
    explain(message);
    events.warning(resourceOf(owner), owner, 'UnknownTopology', message);
  }
  return {
    labelsOf: (name) => nodes.get({ name })?.metadata.labels,
    podsWhere: (test) =>
      caches.pods
        .list(owner.metadata.namespace)
        .filter((pod) => isActive(pod) && test(pod.metadata.labels))
        .flatMap(({ metadata }) => caches.ranked.get(metadata) ?? []),
  };
}
