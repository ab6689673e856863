import {
  allow,
  byLabel,
  byNode,
  defineController,
  EndpointSlices,
  indexed,
  option,
  Services,
  subresource,
} from '@kcm/core';
import { ServiceReconciler, type Memory } from './service-reconciler.js';
import { byService } from './slices.js';
import { byTopologyMode, selectors } from './triggers.js';
import { NodeViews, PodViews, ServiceViews } from './views.js';

/** Lists the pods of each Service in EndpointSlices, which kube-proxy and cluster DNS read. */
export const endpointSliceController = defineController({
  name: 'endpointslice-controller',
  aliases: ['endpointslice'],
  eventSource: 'endpoint-slice-controller',
  queueName: 'endpoint_slice',
  isEager: true,
  for: indexed(ServiceViews, selectors.index, byTopologyMode),
  // Not `related`: a pod's change may wait for the batch period, and our own writes wake nothing.
  watches: {
    pods: indexed(PodViews, byLabel, byNode),
    nodes: NodeViews,
    slices: indexed(EndpointSlices, byService),
  },
  options: {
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
  },
  permissions: [
    allow(EndpointSlices, 'create', 'update', 'delete'),
    // Admission asks for it when an owner reference has blockOwnerDeletion.
    allow(subresource(Services, 'finalizers'), 'update'),
  ],
  setup: (term, queue) => new ServiceReconciler(term, queue),
  memory: (): Memory => ({ notices: [] }),
  reconcile: (service, context) => context.state.reconcile(service, context.memory, context),
});
