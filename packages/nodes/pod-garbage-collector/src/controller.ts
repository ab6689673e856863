import {
  allow,
  byNode,
  defineCustomController,
  indexed,
  isTerminating,
  Nodes,
  on,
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
  start(term) {
    const collect = collector(term.metrics);
    sweepByReason(term, collect);
    sweepByNode(term, collect);
  },
});

/** Finished pods beyond the threshold, and deleted pods that were never scheduled. */
function sweepByReason(term: CollectorTerm, collect: Collect): void {
  const { pods } = term.caches;
  term.queue({
    name: 'pod_gc',
    triggers: [on(pods, { when: (pod) => !!pod, keys: byReason, debounceMs: SWEEP_DELAY_MS })],
    reconcile(reason, pass) {
      const filed = pods.by(byReason, reason);
      return reason === 'terminated'
        ? collect(surplus(filed, term.options.terminatedPodThreshold), reason, pass)
        : collect(filed, 'unscheduled', pass);
    },
  });
}

/** Every pod of a node that is gone, and the deleted pods of one that is out of service. */
function sweepByNode(term: CollectorTerm, collect: Collect): void {
  const { pods, nodes } = term.caches;
  const hasNoKubelet = (name: string): boolean => {
    const node = nodes.get({ name });
    return !node || isOutOfService(node);
  };

  async function reconcile(name: string, pass: Pass): Promise<Outcome> {
    const node = nodes.get({ name });
    const bound = pods.by(byNode, name).filter((pod) => !isCollected(pod));
    if (!node && bound.length > 0) {
      if (!pass.hasWaited('quarantine', QUARANTINE_MS)) {
        pass.explain('The node is missing. Its pods are deleted unless it is back within 40 s.');
        return undefined;
      }
      const exists = (await pass.api.get(SweptNodes, { name })) !== undefined;
      pass.explain(exists ? 'The node exists after all.' : 'The node is gone, so its pods go too.');
      if (!exists) await collect(bound, 'orphaned', pass);
      return exists ? { requeueAfterMs: QUARANTINE_MS } : undefined;
    }
    const stuck = bound.filter(isTerminating);
    if (!node || !isOutOfService(node) || stuck.length === 0) return undefined;
    const live = await pass.api.get(SweptNodes, { name });
    if (!live || !isOutOfService(live)) return { requeueAfterMs: SWEEP_DELAY_MS };
    pass.explain('The node is out of service, so its terminating pods are deleted by force.');
    await collect(stuck, 'out-of-service', pass);
    return undefined;
  }

  const triggers = [
    on(nodes, { atStart: false }),
    on(pods, { keys: (pod) => byNode(pod).filter(hasNoKubelet) }),
  ];
  term.queue({ name: 'orphaned_pods_nodes', for: Nodes, triggers, reconcile });
}
