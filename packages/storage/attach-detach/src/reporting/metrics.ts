import { mayHaveDisks, resolve } from '../demand/pod-volumes.js';
import { pluginOf } from '../demand/volume.js';
import type { TermState } from '../placement/volume-state.js';

const TOTAL = {
  name: 'attachdetach_controller_total_volumes',
  help: 'Pairs of a volume and a node that pods need (desired), or that may be attached (actual).',
  labelNames: ['plugin_name', 'state'],
} as const;

const IN_USE = {
  name: 'storage_count_attachable_volumes_in_use',
  help: "Attachable volumes of each node's pods.",
  labelNames: ['node', 'volume_plugin'],
} as const;

/** The doubled prefix is Go's. */
const FORCED = {
  name: 'attach_detach_controller_attachdetach_controller_forced_detaches',
  help: 'Volumes detached while they may have been mounted.',
  labelNames: ['reason'],
} as const;

/** Serves the gauges, which are counted only at a scrape. Returns the counter of forced detaches. */
export function serveMetrics({
  metrics,
  signal,
  memory,
  caches,
}: TermState): (reason: string) => void {
  metrics.sampled(TOTAL, signal, (gauge) => {
    for (const [volumeName, memos] of memory) {
      const plugin = pluginOf(volumeName);
      for (const { isWanted, isOccupied } of plugin ? memos : []) {
        if (isWanted) gauge.inc({ plugin_name: plugin, state: 'desired_state_of_world' });
        if (isOccupied) gauge.inc({ plugin_name: plugin, state: 'actual_state_of_world' });
      }
    }
  });
  metrics.sampled(IN_USE, signal, (gauge) => {
    for (const pod of caches.pods.list().filter(mayHaveDisks)) {
      const node = pod.spec?.nodeName;
      for (const { name } of node ? resolve(pod, caches).volumes : []) {
        const plugin = pluginOf(name);
        if (plugin) gauge.inc({ node, volume_plugin: plugin });
      }
    }
  });
  const forced = metrics.counter(FORCED);
  return (reason) => {
    forced.inc({ reason });
  };
}
