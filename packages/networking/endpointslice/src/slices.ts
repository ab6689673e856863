import {
  controllerReference,
  keyOf,
  own,
  Services,
  type Draft,
  type EndpointSlice,
  type Index,
  type Labels,
} from '@kcm/core';
import type { Endpoint, Port, ServiceView } from './views.js';

const SERVICE_NAME = 'kubernetes.io/service-name';
const MANAGED_BY = 'endpointslice.kubernetes.io/managed-by';
const MANAGER = 'endpointslice-controller.k8s.io';
const HEADLESS = 'service.kubernetes.io/headless';
const TRIGGER_TIME = 'endpoints.kubernetes.io/last-change-trigger-time';

/** Files a slice under the key of its Service, unless it is another manager's. */
export const byService: Index<EndpointSlice> = ({ metadata: { namespace, labels } }) => {
  const name = own(labels, SERVICE_NAME);
  return name && own(labels, MANAGED_BY) === MANAGER ? [keyOf({ namespace, name })] : [];
};

export function isOwnedBy(slice: EndpointSlice, service: ServiceView): boolean {
  return !!slice.metadata.ownerReferences?.some(({ uid }) => uid === service.metadata.uid);
}

/** The apiserver sends `null` for a slice without endpoints. */
export function endpointsIn(slice: {
  readonly endpoints?: readonly Endpoint[] | null;
}): readonly Endpoint[] {
  return slice.endpoints ?? [];
}

/** The Service's labels, and three that it cannot override. */
export function labelsFor({ metadata, spec }: ServiceView): Labels {
  const { [HEADLESS]: reserved, ...copied } = metadata.labels ?? {};
  const isHeadless = !spec?.clusterIP || spec.clusterIP === 'None';
  return {
    ...copied,
    ...(isHeadless && { [HEADLESS]: '' }),
    [SERVICE_NAME]: metadata.name,
    [MANAGED_BY]: MANAGER,
  };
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
    annotations: stamped({}, triggerTime),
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
  const annotations = stamped(slice.metadata.annotations, triggerTime);
  const metadata = { ...slice.metadata, labels: labelsFor(service), annotations };
  return { ...slice, metadata, ...content };
}

/** kube-proxy measures its latency from this time, so an earlier change's must not stay. */
function stamped(annotations: Labels = {}, triggerTime: string | undefined): Labels {
  const { [TRIGGER_TIME]: earlier, ...others } = annotations;
  return triggerTime ? { ...others, [TRIGGER_TIME]: triggerTime } : others;
}
