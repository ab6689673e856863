import {
  byNode,
  inParallel,
  Nodes,
  on,
  Pods,
  timestamp,
  warnIfRefused,
  type Outcome,
  type Pass,
  type Queue,
} from '@kcm/core';
import type { LifecycleTerm, Monitor } from './monitor.js';
import { MonitoredNodes, NodePods, readinessOf, type NodePod } from './views.js';

/** Few, so that little is already at the rate limit when a node returns. */
const PODS_AT_ONCE = 5;

const mayBeReady = (pod: NodePod): boolean => (readinessOf(pod) ?? 'False') !== 'False';

/** Marks the pods of Unknown nodes not ready, so that traffic stops going to them. Its keys are nodes. */
export function podQueue(term: LifecycleTerm, monitor: Monitor): Queue {
  const { changingNodes, nodes, pods } = term.caches;

  function isUnknown(name: string): boolean {
    const node = nodes.get({ name });
    return !!node && readinessOf(node) === 'Unknown';
  }

  function isLost(name: string): boolean {
    const node = nodes.get({ name });
    return !!node && isUnknown(name) && !monitor.isBack(node);
  }

  async function reconcile(name: string, { api, now, explain }: Pass): Promise<Outcome> {
    const due = isUnknown(name) ? pods.by(byNode, name).filter(mayBeReady) : [];
    if (due.length === 0) return undefined;
    const later = { requeueAfterMs: term.options.monitorPeriodMs };
    if (!isLost(name)) {
      explain('It renews its Lease again, so its kubelet says which pods are ready.');
      return later;
    }
    const live = await api.get(MonitoredNodes, { name });
    if (!live || readinessOf(live) !== 'Unknown') return later;

    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(now) }];
    const how = { subresource: 'status', type: 'strategic' } as const;
    const mark = async (pod: NodePod): Promise<void> => {
      if (!isLost(name)) return;
      const write = api.patch(NodePods, pod, { status: { conditions } }, how);
      await warnIfRefused(term.events, Pods, pod, write);
      term.events.warning(Pods, pod, 'NodeNotReady', 'Node is not ready');
    };
    await inParallel(due, mark, PODS_AT_ONCE);
    return isLost(name) ? undefined : later;
  }

  return term.queue({
    name: 'node_lifecycle_controller_pods',
    for: Nodes,
    workers: 4,
    isGone: (name) => !isUnknown(name),
    triggers: [
      on(changingNodes, { when: (node) => !!node && readinessOf(node) === 'Unknown' }),
      on(pods, {
        when: (pod) => !!pod && mayBeReady(pod),
        keys: (pod) => byNode(pod).filter(isUnknown),
        atStart: false,
      }),
    ],
    reconcile,
  });
}
