import { isFinished, SelectorIndex, type Labels } from '@kcm/core';
import type { PodView, ServiceView } from './views.js';

/** The labels of a Service's pods, or undefined if someone else lists its endpoints. */
export function selectorOf({ spec }: ServiceView): Labels | undefined {
  return hasSelector({ spec }) && spec?.type !== 'ExternalName' ? spec?.selector : undefined;
}

export function hasSelector({ spec }: Pick<ServiceView, 'spec'>): boolean {
  return Object.keys(spec?.selector ?? {}).length > 0;
}

export const selectors = new SelectorIndex(selectorOf);

/** A finished pod keeps its address in its status, but another pod may have it by now. */
export function canBeEndpoint(pod: PodView): boolean {
  return !!pod.status?.podIPs?.length && !isFinished(pod);
}

/** A pod has a DNS name only under the Service that it names as its subdomain. */
export function hostnameIn(service: ServiceView, { spec }: PodView): string | undefined {
  return spec?.subdomain === service.metadata.name ? spec.hostname : undefined;
}
