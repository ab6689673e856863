import { byLabel, byNode, EndpointSlices, indexed, option } from '@kcm/core';
import { PodViews } from '@kcm/service-endpoints';
import { byService } from './slices.js';
import { NodeViews } from './views.js';

// Not `related`: a pod's change may wait for the batch period, and our own writes wake nothing.
export const watches = {
  pods: indexed(PodViews, byLabel, byNode),
  nodes: NodeViews,
  slices: indexed(EndpointSlices, byService),
};

export const options = {
  workers: option.integer(
    'concurrent-service-endpoint-syncs',
    5,
    'How many Services have their EndpointSlices updated at once.',
    { min: 1, max: 50 },
  ),
  maxEndpointsPerSlice: option.integer(
    'max-endpoints-per-slice',
    100,
    'The most endpoints in one EndpointSlice.',
    { min: 1, max: 1000 },
  ),
  batchPeriodMs: option.duration(
    'endpointslice-updates-batch-period',
    '0s',
    "How long a pod's change waits for others, so that one write carries them all.",
  ),
  preferSameTrafficDistribution: option.gate(
    'PreferSameTrafficDistribution',
    true,
    'Gives hints for the traffic distributions PreferSameZone and PreferSameNode.',
  ),
};
