import { option, type ValuesOf } from '@kcm/core';
import { monitorGracePeriod } from '@kcm/eviction';

export const options = {
  monitorPeriodMs: option.duration(
    'node-monitor-period',
    '5s',
    "How often the nodes' heartbeats and the zones' health are checked.",
    { min: 1 },
  ),
  monitorGracePeriodMs: monitorGracePeriod,
  startupGracePeriodMs: option.duration(
    'node-startup-grace-period',
    '1m',
    'How long a node that has never reported its status may be silent before it is marked Unknown.',
  ),
  evictionRate: option.number(
    'node-eviction-rate',
    0.1,
    'How many unready nodes a second get a NoExecute taint, in each zone.',
  ),
  secondaryEvictionRate: option.number(
    'secondary-node-eviction-rate',
    0.01,
    'The rate in a large zone that is unhealthy. In a small one it is zero.',
  ),
  largeZoneSize: option.integer(
    'large-cluster-size-threshold',
    50,
    'A zone with more nodes than this is large.',
  ),
  unhealthyZoneThreshold: option.number(
    'unhealthy-zone-threshold',
    0.55,
    "The share of a zone's nodes, and at least three, that must be unready for it to be unhealthy.",
  ),
};

export type Settings = ValuesOf<typeof options>;
