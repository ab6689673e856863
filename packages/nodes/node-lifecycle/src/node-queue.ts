import { Nodes, on, warnIfRefused, type Pass, type Queue } from '@kcm/core';
import { whyNotTainted } from './explanations.js';
import type { LifecycleMetrics } from './metrics.js';
import type { LifecycleTerm, Monitor } from './monitor.js';
import { betaLabels, taintPatch, unknownPatch } from './patches.js';
import { lacksNoExecute, taintChanges } from './taints.js';
import { MonitoredNodes, readinessOf, type MonitoredNode } from './views.js';
import { zoneOf } from './zones.js';

/** Keeps each node's conditions, taints and labels right. Only the zone's queue starts an eviction. */
export function nodeQueue(term: LifecycleTerm, monitor: Monitor, metrics: LifecycleMetrics): Queue {
  const { caches, events, options } = term;

  async function markUnknown(node: MonitoredNode, { api, now, explain }: Pass): Promise<void> {
    explain('A live read of its Lease shows no heartbeat for a whole grace period.');
    await api.jsonPatch(MonitoredNodes, node, unknownPatch(node, now), { subresource: 'status' });
    if (readinessOf(node) !== 'True') return;
    events.normal(
      Nodes,
      node,
      'NodeNotReady',
      `Node ${node.metadata.name} status is now: NodeNotReady`,
    );
  }

  async function reconcile(node: MonitoredNode, pass: Pass): Promise<void> {
    const { api, now, explain } = pass;
    if (readinessOf(node) !== 'Unknown' && monitor.isDead(node)) {
      // The change wakes the node again, for its taints.
      await markUnknown(node, pass);
      return;
    }
    if (lacksNoExecute(node)) explain(whyNotTainted(zoneOf(node), monitor, options));
    const changes = taintChanges(node, monitor.health.cluster === 'dead' ? 'remove' : 'keep');
    if (changes.add.length + changes.remove.length > 0) {
      await api.jsonPatch(MonitoredNodes, node, taintPatch(node, changes, now));
    }
    const labels = betaLabels(node);
    if (Object.keys(labels).length > 0)
      await api.patch(MonitoredNodes, node, { metadata: { labels } });
  }

  return term.queue({
    name: 'node_lifecycle_controller',
    for: Nodes,
    workers: 8,
    triggers: [on(caches.changingNodes)],
    async reconcile(name, pass) {
      const node = caches.nodes.get({ name });
      if (!node) return;
      const stopTimer = metrics.nodeSeconds.startTimer();
      await warnIfRefused(events, Nodes, node, reconcile(node, pass)).finally(stopTimer);
    },
  });
}
