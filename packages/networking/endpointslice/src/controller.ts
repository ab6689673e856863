import { allow, defineController, EndpointSlices, indexed, Services, subresource } from '@kcm/core';
import { selectors, ServiceViews } from '@kcm/service-endpoints';
import { options, watches } from './declarations.js';
import { ServiceReconciler, type Memory } from './service-reconciler.js';
import { byTopologyMode, onZoneChange } from './triggers.js';

/** Lists the pods of each Service in EndpointSlices, which kube-proxy and cluster DNS read. */
export const endpointSliceController = defineController({
  name: 'endpointslice-controller',
  aliases: ['endpointslice'],
  eventSource: 'endpoint-slice-controller',
  queueName: 'endpoint_slice',
  isEager: true,
  for: indexed(ServiceViews, selectors.index, byTopologyMode),
  watches,
  options,
  permissions: [
    allow(EndpointSlices, 'create', 'update', 'delete'),
    // Admission asks for it when an owner reference has blockOwnerDeletion.
    allow(subresource(Services, 'finalizers'), 'update'),
  ],
  setup: (term, queue) => new ServiceReconciler(term, queue),
  memory: (): Memory => ({ notices: [] }),
  triggers: ({ caches }) => ({ nodes: onZoneChange(caches.primary, caches.pods) }),
  onGone(service, { state }) {
    state.forget(service);
  },
  reconcile: (service, context) => context.state.reconcile(service, context.memory, context),
});
