import { own } from '@kcm/core';
import type { Settings } from './options.js';
import type { MonitoredNode } from './views.js';

const EXCLUDED = 'node.kubernetes.io/exclude-disruption';
/** Fewer unready nodes than this are never a partial disruption, however small the zone. */
const LEAST_DISRUPTED = 3;

/** Counts leave out the excluded nodes. */
export interface Zone {
  readonly size: number;
  readonly unready: number;
}

export type ZoneState = 'Normal' | 'PartialDisruption' | 'FullDisruption';

/** A node's region and zone, spelled as Go's metrics spell them. Empty if it has neither. */
export function zoneOf({ metadata: { labels = {} } }: MonitoredNode): string {
  const [region, zone] = ['region', 'zone'].map(
    (name) =>
      labels[`failure-domain.beta.kubernetes.io/${name}`] ??
      labels[`topology.kubernetes.io/${name}`] ??
      '',
  );
  return region || zone ? `${region ?? ''}:\0:${zone ?? ''}` : '';
}

/** Whether a node's health says nothing of its zone's, as when it runs beside the control plane. */
export function isExcluded({ metadata: { labels = {} } }: MonitoredNode): boolean {
  return own(labels, EXCLUDED) !== undefined;
}

export function stateOf({ size, unready }: Zone, settings: Settings): ZoneState {
  if (unready > 0 && unready === size) return 'FullDisruption';
  const isUnhealthy =
    unready >= LEAST_DISRUPTED && unready / size >= settings.unhealthyZoneThreshold;
  return isUnhealthy ? 'PartialDisruption' : 'Normal';
}

/**
 * How many nodes a second may get a NoExecute taint. A zone that is wholly down is emptied at the
 * usual rate, since its pods can go to another.
 */
export function evictionRateOf(zone: Zone, settings: Settings): number {
  if (stateOf(zone, settings) !== 'PartialDisruption') return settings.evictionRate;
  return zone.size > settings.largeZoneSize ? settings.secondaryEvictionRate : 0;
}
