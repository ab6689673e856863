import type { LifecycleTerm, Monitor } from './monitor.js';
import type { Zone } from './zones.js';

const ZONE_GAUGES: readonly [name: string, help: string, value: (zone: Zone) => number][] = [
  ['zone_size', 'The nodes in each zone.', ({ size }) => size],
  ['unhealthy_nodes_in_zone', 'The nodes that are not ready in each zone.', (zone) => zone.unready],
  [
    'zone_health',
    'The percentage of nodes that are ready in each zone.',
    ({ size, unready }) => (100 * (size - unready)) / size,
  ],
];

const bucketsFrom = (first: number): number[] =>
  Array.from({ length: 8 }, (_, power) => first * 4 ** power);

export function lifecycleMetrics({ metrics, signal }: LifecycleTerm, monitor: Monitor) {
  const labelNames = ['zone'] as const;
  for (const [name, help, valueOf] of ZONE_GAUGES) {
    metrics.sampled({ name: `node_collector_${name}`, help, labelNames }, signal, (gauge) => {
      for (const [key, zone] of monitor.health.zones) {
        if (zone.size > 0) gauge.set({ zone: key }, valueOf(zone));
      }
    });
  }
  return {
    evictions: metrics.counter({
      name: 'node_collector_evictions_total',
      help: 'The nodes that were given a NoExecute taint in each zone.',
      labelNames,
    }),
    nodeSeconds: metrics.histogram({
      name: 'node_collector_update_node_health_duration_seconds',
      help: "How long it took to bring one node's conditions and taints up to date.",
      buckets: bucketsFrom(0.001),
    }),
    checkSeconds: metrics.histogram({
      name: 'node_collector_update_all_nodes_health_duration_seconds',
      help: "How long it took to check every node's heartbeats.",
      buckets: bucketsFrom(0.01),
    }),
  };
}

export type LifecycleMetrics = ReturnType<typeof lifecycleMetrics>;
