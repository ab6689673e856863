import { counted, keyOf, Services, type EventRecorder } from '@kcm/core';
import type { ServiceView } from '@kcm/service-endpoints';
import type { Plan } from './plan.js';

const HINTS_ON = 'TopologyAwareHintsEnabled';
const HINTS_OFF = 'TopologyAwareHintsDisabled';

/** A state of a Service that deserves an event when it begins. */
export interface Notice {
  readonly type: 'normal' | 'warning';
  readonly reason: string;
  readonly message: string;
}

export const STALE_SLICES: Notice = {
  type: 'warning',
  reason: 'StaleEndpointSlices',
  message:
    'The Service has no selector, so the EndpointSlices made for it are stale and no longer follow its pods. Delete them or restore the selector.',
};

export function failureNotice({ metadata }: ServiceView, cause: string): Notice {
  const message = `Error updating Endpoint Slices for Service ${keyOf(metadata)}: ${cause}`;
  return { type: 'warning', reason: 'FailedToUpdateEndpointSlices', message };
}

/** What holds once a plan is carried out, in Go's words. */
export function noticesOf(service: ServiceView, plan: Plan, before: readonly Notice[]): Notice[] {
  const hadHints = before.some(({ reason }) => reason === HINTS_ON);
  const notices = plan.families.flatMap(({ family, refusal }): Notice[] => {
    if (!plan.isAuto && !hadHints) return [];
    const why = plan.isAuto ? refusal : 'Topology Aware Hints has been disabled';
    const message = `${why ?? 'Topology Aware Hints has been enabled'}, addressType: ${family}`;
    return [{ type: why ? 'warning' : 'normal', reason: why ? HINTS_OFF : HINTS_ON, message }];
  });
  const skip = (pod: string, cause: string): void => {
    const key = keyOf(service.metadata);
    notices.push(failureNotice(service, `skipping Pod ${pod} for Service ${key}: ${cause}`));
  };
  const [[stranded], [refused]] = [plan.stranded, plan.refused];
  if (stranded) skip(stranded.metadata.name, `Node ${stranded.spec?.nodeName ?? ''} Not Found`);
  if (refused) skip(refused.pod, `${refused.address} is loopback, link-local or unspecified`);
  return notices;
}

export function post(events: EventRecorder, service: ServiceView, notice: Notice): void {
  events[notice.type](Services, service, notice.reason, notice.message);
}

/** The plan in plain sentences, for `explain`. */
export function describePlan({ families, stranded, distribution, first, last }: Plan): string[] {
  return [
    ...families.map(
      ({ family, endpoints, slices, added, removed }) =>
        `${family} has ${counted(endpoints, 'endpoint')} in ${counted(slices, 'slice')}: ${added} added, ${removed} removed.`,
    ),
    ...(stranded.length > 0 ? [`Left out ${counted(stranded.length, 'pod')} with no node.`] : []),
    ...(distribution ? [`Hints follow the traffic distribution ${distribution}.`] : []),
    ...(first.length + last.length === 0 ? ['The slices are up to date.'] : []),
  ];
}
