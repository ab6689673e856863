import { formatDuration } from '@kcm/core';
import type { Monitor } from './monitor.js';
import type { Settings } from './options.js';
import { stateOf } from './zones.js';

/** Why an unready node in a zone has no NoExecute taint yet. */
export function whyNotTainted(key: string, monitor: Monitor, settings: Settings): string {
  const { zones, cluster } = monitor.health;
  const zone = zones.get(key);
  const none = 'Its pods are not evicted';
  if (!monitor.isListening) return `${none} while the manager cannot hear the nodes.`;
  if (cluster === 'dead') return `${none}, because no zone has a ready node.`;
  if (cluster === 'doubtful') return `${none} while every ready node is missing heartbeats too.`;
  if (!zone) return 'It waits for the next check of its zone.';
  const rate = monitor.evictionRateIn(key);
  const health = `${zone.unready} of its zone's ${zone.size} nodes are not ready (${stateOf(zone, settings)})`;
  if (rate === 0) return `${none}: ${health}, and the eviction rate is then zero.`;
  const interval = formatDuration(Math.round(1000 / rate));
  return `It waits its turn for a NoExecute taint: ${health}, and one is tainted every ${interval}.`;
}
