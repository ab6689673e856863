import { isReady, Quantity } from '@kcm/core';
import { zoneOf } from './endpoints.js';
import type { NodeView } from './views.js';

/** Each zone's fraction of the cluster's allocatable CPU, which stands for its share of the traffic. */
export type ZoneShares = ReadonlyMap<string, number>;

/** Undefined if a node that counts lacks a zone or CPU, or if there are fewer than two zones. */
export function zoneSharesOf(nodes: readonly NodeView[]): ZoneShares | undefined {
  const millisByZone = new Map<string, number>();
  let totalMillis = 0;
  for (const node of nodes.filter(counts)) {
    const zone = zoneOf(node);
    const millis = Number(Quantity.parse(node.status?.allocatable?.cpu ?? 0).millis);
    if (!zone || millis === 0) return undefined;
    millisByZone.set(zone, (millisByZone.get(zone) ?? 0) + millis);
    totalMillis += millis;
  }
  if (millisByZone.size < 2) return undefined;
  const zones = [...millisByZone].sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(zones.map(([zone, millis]) => [zone, millis / totalMillis]));
}

function counts(node: NodeView): boolean {
  const { labels } = node.metadata;
  const controlPlane =
    labels?.['node-role.kubernetes.io/control-plane'] ?? labels?.['node-role.kubernetes.io/master'];
  return controlPlane === undefined && isReady(node);
}
