import { isOutcomeUnknown, Nodes, warnIfRefused, type Outcome, type Pass } from '@kcm/core';
import type { LifecycleMetrics } from './metrics.js';
import type { LifecycleTerm, Monitor } from './monitor.js';
import { taintPatch } from './patches.js';
import { lacksNoExecute, taintChanges } from './taints.js';
import { MonitoredNodes, type MonitoredNode } from './views.js';

interface Line {
  /** Node names, longest waiting first. */
  waiting: Set<string>;
  lastTaintedAt: number;
}

/**
 * Gives unready nodes their NoExecute taint, one at a time at their zone's rate. Returns a function
 * to call after each check.
 */
export function zoneQueue(
  term: LifecycleTerm,
  monitor: Monitor,
  metrics: LifecycleMetrics,
): () => void {
  const { caches, clock } = term;
  const lines = new Map<string, Line>();

  function nextIn({ waiting }: Line): MonitoredNode | undefined {
    for (const name of waiting) {
      const node = caches.nodes.get({ name });
      if (node && lacksNoExecute(node)) return node;
      waiting.delete(name);
    }
    return undefined;
  }

  async function reconcile(zone: string, { api, now }: Pass): Promise<Outcome> {
    const line = lines.get(zone);
    const node = line && nextIn(line);
    const intervalMs = 1000 / monitor.evictionRateIn(zone);
    if (!node || intervalMs === Infinity) return undefined;
    const leftMs = line.lastTaintedAt + intervalMs - clock.monotonic();
    if (leftMs > 0) return { requeueAfterMs: leftMs };

    const { name } = node.metadata;
    const { add } = taintChanges(node, 'add');
    const changes = { add: add.filter(({ effect }) => effect === 'NoExecute'), remove: [] };
    line.waiting.delete(name);
    try {
      const write = api.jsonPatch(MonitoredNodes, node, taintPatch(node, changes, now));
      await warnIfRefused(term.events, Nodes, node, write);
    } catch (error) {
      // At the back, a node that cannot be written holds up no other.
      line.waiting.add(name);
      if (isOutcomeUnknown(error)) line.lastTaintedAt = clock.monotonic();
      throw error;
    }
    line.lastTaintedAt = clock.monotonic();
    metrics.evictions.inc({ zone });
    term.logger.info({ node: name }, 'Tainted a node that is not ready, so that its pods leave');
    return { requeueAfterMs: intervalMs };
  }

  const queue = term.queue({
    name: 'node_lifecycle_controller_zones',
    isGone: (zone) => !lines.has(zone),
    laneOf: (zone) => zone,
    reconcile,
  });

  return () => {
    const { zones } = monitor.health;
    for (const zone of lines.keys()) if (!zones.has(zone)) lines.delete(zone);
    for (const [zone, { waiting }] of zones) {
      const line = lines.get(zone) ?? { waiting: new Set(), lastTaintedAt: -Infinity };
      lines.set(zone, line);
      const counted = new Set(waiting);
      line.waiting = new Set([
        ...[...line.waiting].filter((name) => counted.has(name)),
        ...waiting,
      ]);
      metrics.evictions.inc({ zone }, 0);
      if (waiting.length > 0) queue.add(zone);
    }
  };
}
