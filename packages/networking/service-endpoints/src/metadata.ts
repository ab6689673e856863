import { keyOf, own, type EndpointSlice, type Index, type Labels } from '@kcm/core';
import type { ServiceView } from './views.js';

const SERVICE_NAME = 'kubernetes.io/service-name';
const MANAGED_BY = 'endpointslice.kubernetes.io/managed-by';
const HEADLESS = 'service.kubernetes.io/headless';
const TRIGGER_TIME = 'endpoints.kubernetes.io/last-change-trigger-time';
/** Marks an Endpoints object that is an old-style leader lock, and lists nothing. */
const LEADER = 'control-plane.alpha.kubernetes.io/leader';

/** Slows a fight with another program that keeps editing what we write. */
export const REPAIR_DELAY_MS = 1000;

/** The Service's labels, and whether it is headless, which it cannot override. */
export function labelsFrom({ metadata, spec }: ServiceView): Labels {
  const { [HEADLESS]: reserved, ...copied } = metadata.labels ?? {};
  const isHeadless = !spec?.clusterIP || spec.clusterIP === 'None';
  return isHeadless ? { ...copied, [HEADLESS]: '' } : copied;
}

/** The labels by which one controller marks its slices, and the index of those by their Service's key. */
export function slicesManagedBy(manager: string): {
  readonly labelsFor: (serviceName: string) => Labels;
  readonly byService: Index<EndpointSlice>;
} {
  return {
    labelsFor: (name) => ({ [SERVICE_NAME]: name, [MANAGED_BY]: manager }),
    byService({ metadata: { namespace, labels } }) {
      const name = own(labels, SERVICE_NAME);
      return name && own(labels, MANAGED_BY) === manager ? [keyOf({ namespace, name })] : [];
    },
  };
}

/** kube-proxy measures its latency from this time, so an earlier change's must not stay. */
export function withTriggerTime(annotations: Labels = {}, triggerTime?: string): Labels {
  const { [TRIGGER_TIME]: earlier, ...others } = annotations;
  return triggerTime ? { ...others, [TRIGGER_TIME]: triggerTime } : others;
}

export function isLeaderLock(annotations: Labels | undefined): boolean {
  return own(annotations, LEADER) !== undefined;
}
