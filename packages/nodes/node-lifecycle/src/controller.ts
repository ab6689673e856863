import { allow, defineCustomController, Nodes, Pods, subresource, type Queue } from '@kcm/core';
import { whyNotTainted } from './explanations.js';
import { lifecycleMetrics } from './metrics.js';
import { Monitor, watches, type LifecycleTerm } from './monitor.js';
import { nodeQueue } from './node-queue.js';
import { options } from './options.js';
import { podQueue } from './pod-queue.js';
import { readinessOf, type MonitoredNode } from './views.js';
import { zoneQueue } from './zone-queue.js';

/** Marks silent nodes Unknown and their pods not ready, and taints nodes by their conditions. */
export const nodeLifecycleController = defineCustomController({
  name: 'node-lifecycle-controller',
  aliases: ['nodelifecycle'],
  serviceAccount: 'node-controller',
  eventSource: 'node-controller',
  watches,
  options,
  permissions: [
    allow(Nodes, 'get', 'patch'),
    allow(subresource(Nodes, 'status'), 'patch'),
    allow(subresource(Pods, 'status'), 'patch'),
  ],
  async start(term) {
    const monitor = new Monitor(term);
    const metrics = lifecycleMetrics(term, monitor);
    const wakeNodes = nodeWaker(term, monitor, nodeQueue(term, monitor, metrics));
    const wakeZones = zoneQueue(term, monitor, metrics);
    podQueue(term, monitor);
    term
      .queue({
        name: 'node_lifecycle_controller_monitor',
        async reconcile() {
          wakeNodes(await monitor.check().finally(metrics.checkSeconds.startTimer()));
          wakeZones();
          return { requeueAfterMs: term.options.monitorPeriodMs };
        },
      })
      .add('heartbeats');
    await announceNodes(term, monitor);
  },
});

/** After a check, wakes the nodes that it found dead, and the unready ones if the zones' health has changed. */
function nodeWaker(term: LifecycleTerm, monitor: Monitor, queue: Queue) {
  const describeZones = (): string =>
    [...monitor.health.zones.keys()]
      .map((zone) => whyNotTainted(zone, monitor, term.options))
      .join();
  let lastHealth = describeZones();
  return (nodes: readonly MonitoredNode[]): void => {
    const health = describeZones();
    for (const node of nodes) {
      const readiness = readinessOf(node);
      if (readiness !== 'Unknown' && monitor.livenessOf(node) === 'dead')
        queue.add(node.metadata.name);
      else if (readiness !== 'True' && health !== lastHealth) queue.add(node.metadata.name, true);
    }
    lastHealth = health;
  };
}

function announceNodes({ caches, events }: LifecycleTerm, monitor: Monitor): Promise<void> {
  return caches.changingNodes.follow((current, previous) => {
    if (current && !previous) {
      const { name } = current.metadata;
      const message = `Node ${name} event: Registered Node ${name} in Controller`;
      events.normal(Nodes, current, 'RegisteredNode', message);
    } else if (previous && !current) {
      const { name, uid } = previous.metadata;
      monitor.forget(uid);
      const message = `Node ${name} event: Removing Node ${name} from Controller`;
      events.normal(Nodes, previous, 'RemovingNode', message);
    }
  });
}
