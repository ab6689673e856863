import {
  controllerReference,
  Services,
  type Draft,
  type EndpointSlice,
  type Labels,
} from '@kcm/core';
import {
  labelsFrom,
  slicesManagedBy,
  withTriggerTime,
  type Port,
  type ServiceView,
} from '@kcm/service-endpoints';
import type { Endpoint } from './views.js';

const managed = slicesManagedBy('endpointslice-controller.k8s.io');
export const { byService } = managed;

export function isOwnedBy(slice: EndpointSlice, service: ServiceView): boolean {
  return !!slice.metadata.ownerReferences?.some(({ uid }) => uid === service.metadata.uid);
}

/** The apiserver sends `null` for a slice without endpoints. */
export function endpointsIn(slice: {
  readonly endpoints?: readonly Endpoint[] | null;
}): readonly Endpoint[] {
  return slice.endpoints ?? [];
}

export function labelsFor(service: ServiceView): Labels {
  return { ...labelsFrom(service), ...managed.labelsFor(service.metadata.name) };
}

export interface Content {
  readonly addressType: string;
  readonly ports: readonly Port[];
  readonly endpoints: readonly Endpoint[];
}

export function newSlice(
  service: ServiceView,
  content: Content,
  triggerTime: string | undefined,
): Draft<EndpointSlice> {
  const metadata = {
    namespace: service.metadata.namespace,
    generateName: `${service.metadata.name}-`,
    labels: labelsFor(service),
    annotations: withTriggerTime({}, triggerTime),
    ownerReferences: [controllerReference(Services, service)],
  };
  return { metadata, ...content };
}

export function rewrittenSlice(
  slice: EndpointSlice,
  service: ServiceView,
  content: Content,
  triggerTime: string | undefined,
): EndpointSlice {
  const annotations = withTriggerTime(slice.metadata.annotations, triggerTime);
  const metadata = { ...slice.metadata, labels: labelsFor(service), annotations };
  return { ...slice, metadata, ...content };
}
