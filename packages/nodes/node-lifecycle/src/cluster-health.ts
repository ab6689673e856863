import type { Liveness } from './heartbeats.js';
import { lacksNoExecute } from './taints.js';
import { readinessOf, type MonitoredNode } from './views.js';
import { isExcluded, zoneOf, type Zone } from './zones.js';

/** The health of the cluster at one check. */
export interface ClusterHealth {
  readonly zones: ReadonlyMap<string, Zone & { readonly waiting: readonly string[] }>;
  /**
   * - `alive`: some node is ready and has been heard from lately.
   * - `doubtful`: those that are ready have all gone quiet. Nodes that are cut off together are found
   *   dead one by one, and the first must not be emptied before the last is found.
   * - `dead`: no node is ready. The fault is then more likely ours, and pods have nowhere to go.
   */
  readonly cluster: 'alive' | 'doubtful' | 'dead';
}

/** Counts the zones' nodes, and lists those that wait for a NoExecute taint. */
export function healthOf(
  nodes: readonly MonitoredNode[],
  livenessOf: (node: MonitoredNode) => Liveness,
): ClusterHealth {
  const zones = new Map<string, { size: number; unready: number; waiting: string[] }>();
  let cluster: ClusterHealth['cluster'] = 'dead';
  for (const node of nodes) {
    const key = zoneOf(node);
    const zone = zones.get(key) ?? { size: 0, unready: 0, waiting: [] };
    zones.set(key, zone);
    if (lacksNoExecute(node)) zone.waiting.push(node.metadata.name);
    if (isExcluded(node)) continue;
    zone.size++;
    // A dead node counts at once. To mark thousands takes minutes at the rate limit.
    const liveness = livenessOf(node);
    if (readinessOf(node) !== 'True' || liveness === 'dead') zone.unready++;
    else if (liveness === 'heard') cluster = 'alive';
    else if (cluster === 'dead') cluster = 'doubtful';
  }
  return { zones, cluster };
}

/** Whether the caches' word is not enough: a node seems dead, or all have gone quiet at once. */
export function needsLiveRead(
  nodes: readonly MonitoredNode[],
  livenessOf: (node: MonitoredNode) => Liveness,
): boolean {
  const states = new Set(nodes.filter((node) => readinessOf(node) !== 'Unknown').map(livenessOf));
  return (
    states.has('overdue') || states.has('dead') || (states.has('quiet') && !states.has('heard'))
  );
}
