import {
  allow,
  byNode,
  defineCustomController,
  indexed,
  isTerminating,
  Nodes,
  option,
  Pods,
  subresource,
  type Outcome,
  type Pass,
  type Term,
} from '@kcm/core';
import { collector, type Collect } from './collect.js';
import {
  byReason,
  isCollected,
  isOutOfService,
  surplus,
  SweptNodes,
  SweptPods,
} from './garbage.js';

/** A node that registers again within this time keeps its pods. */
const QUARANTINE_MS = 40_000;
/** Gathers many finished pods into one sort, and lets the apiserver finish deleting an unscheduled one. */
const SWEEP_DELAY_MS = 5000;

const watches = { pods: indexed(SweptPods, byNode, byReason), nodes: SweptNodes };
const options = {
  terminatedPodThreshold: option.integer(
    'terminated-pod-gc-threshold',
    12_500,
    'How many finished pods may exist before some are deleted. Zero or less keeps them all.',
    { min: -Infinity },
  ),
};
type CollectorTerm = Term<typeof watches, typeof options>;

/** Deletes surplus finished pods, and pods that no kubelet will ever remove. */
export const podGarbageCollector = defineCustomController({
  name: 'pod-garbage-collector-controller',
  aliases: ['podgc'],
  serviceAccount: 'pod-garbage-collector',
  eventSource: false,
  watches,
  options,
  permissions: [
    allow(Pods, 'delete'),
    allow(subresource(Pods, 'status'), 'patch'),
    allow(Nodes, 'get'),
  ],
  async start(term) {
    const collect = collector(term.metrics);
    sweepByReason(term, collect);
    await sweepByNode(term, collect);
  },
});

/** Finished pods beyond the threshold, and deleted pods that were never scheduled. */
function sweepByReason(term: CollectorTerm, collect: Collect): void {
  const { pods } = term.caches;
  const queue = term.queue({
    name: 'pod_gc',
    reconcile(reason, pass) {
      const filed = pods.by(byReason, reason);
      return reason === 'terminated'
        ? collect(surplus(filed, term.options.terminatedPodThreshold), reason, pass)
        : collect(filed, 'unscheduled', pass);
    },
  });
  pods.onChange((pod) => {
    if (pod) for (const reason of byReason(pod)) queue.addAfter(reason, SWEEP_DELAY_MS);
  });
  queue.add('terminated');
  queue.add('unscheduled');
}

/** Every pod of a node that is gone, and the deleted pods of one that is out of service. */
async function sweepByNode(term: CollectorTerm, collect: Collect): Promise<void> {
  const {
    caches: { pods, nodes },
    clock,
  } = term;
  const missingSince = new Map<string, number>();

  async function reconcile(name: string, pass: Pass): Promise<Outcome> {
    const node = nodes.get({ name });
    const bound = pods.by(byNode, name).filter((pod) => !isCollected(pod));
    if (!node && bound.length > 0) {
      const since = missingSince.get(name) ?? clock.monotonic();
      missingSince.set(name, since);
      const leftMs = since + QUARANTINE_MS - clock.monotonic();
      if (leftMs > 0 && !term.isDryRun) {
        pass.explain('The node is missing. Its pods are deleted unless it is back within 40 s.');
        return { requeueAfterMs: leftMs };
      }
      const exists = (await pass.api.get(SweptNodes, { name })) !== undefined;
      pass.explain(exists ? 'The node exists after all.' : 'The node is gone, so its pods go too.');
      if (!exists) await collect(bound, 'orphaned', pass);
      missingSince.delete(name);
      return exists ? { requeueAfterMs: QUARANTINE_MS } : undefined;
    }
    missingSince.delete(name);
    const stuck = bound.filter(isTerminating);
    if (!node || !isOutOfService(node) || stuck.length === 0) return undefined;
    const live = await pass.api.get(SweptNodes, { name });
    if (!live || !isOutOfService(live)) return { requeueAfterMs: SWEEP_DELAY_MS };
    pass.explain('The node is out of service, so its terminating pods are deleted by force.');
    await collect(stuck, 'out-of-service', pass);
    return undefined;
  }

  const queue = term.queue({ name: 'orphaned_pods_nodes', for: Nodes, reconcile });
  nodes.onChange((current, previous) => {
    const node = current ?? previous;
    if (node) queue.add(node.metadata.name);
  });
  await pods.follow((pod) => {
    const name = pod?.spec?.nodeName;
    if (!name) return;
    const node = nodes.get({ name });
    if (!node || isOutOfService(node)) queue.add(name);
  });
}
