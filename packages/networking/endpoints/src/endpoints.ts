import { conditionOf, deepEqual, own, type Draft, type EndpointsObject } from '@kcm/core';
import {
  isLeaderLock,
  labelsFrom,
  withTriggerTime,
  type PodView,
  type ServiceView,
} from '@kcm/service-endpoints';
import { truncated } from './capacity.js';
import { areSameSubsets, subsetsOf, type Subset } from './subsets.js';

const MANAGED_BY = 'endpoints.kubernetes.io/managed-by';
const MANAGER = 'endpoint-controller';
export const OVER_CAPACITY = 'endpoints.kubernetes.io/over-capacity';

/** Whether a controller wrote it for a Service. What people wrote, and leader locks, are never cleaned up. */
export function isManaged({ metadata }: EndpointsObject): boolean {
  return own(metadata.labels, MANAGED_BY) === MANAGER && !isLeaderLock(metadata.annotations);
}

/** What a Service's Endpoints should be. It is `stored` itself if that is right. */
export function endpointsFor(
  service: ServiceView,
  pods: readonly PodView[],
  stored: EndpointsObject | undefined,
): Draft<EndpointsObject> {
  const all = subsetsOf(service, pods);
  const cut = truncated(all);
  const subsets = cut ?? all;
  const labels = { ...labelsFrom(service), [MANAGED_BY]: MANAGER };
  const { [OVER_CAPACITY]: mark, ...others } = stored?.metadata.annotations ?? {};
  const isRight =
    stored &&
    mark === (cut && 'truncated') &&
    deepEqual(stored.metadata.labels, labels) &&
    areSameSubsets(stored.subsets ?? [], subsets);
  if (isRight) return stored;
  const { namespace, name, creationTimestamp } = service.metadata;
  const triggerTime = stored
    ? earliestChange(pods, stored.subsets ?? [], subsets)
    : creationTimestamp;
  const annotations = {
    ...withTriggerTime(others, triggerTime),
    ...(cut && { [OVER_CAPACITY]: 'truncated' }),
  };
  const metadata = { ...stored?.metadata, namespace, name, labels, annotations };
  return { ...stored, metadata, subsets };
}

/** The first time at which a pod that joins, or changes its readiness, did so. */
function earliestChange(
  pods: readonly PodView[],
  before: readonly Subset[],
  after: readonly Subset[],
): string | undefined {
  const [was, is] = [readinessIn(before), readinessIn(after)];
  // The apiserver writes every time in UTC and to the second, so they sort as text.
  return pods
    .filter(({ metadata: { uid } }) => is.has(uid) && is.get(uid) !== was.get(uid))
    .flatMap((pod) => conditionOf(pod, 'Ready')?.lastTransitionTime ?? [])
    .sort()[0];
}

function readinessIn(subsets: readonly Subset[]): Map<string | undefined, boolean> {
  return new Map(
    subsets.flatMap(({ addresses = [], notReadyAddresses = [] }) => [
      ...addresses.map(({ targetRef }) => [targetRef?.uid, true] as const),
      ...notReadyAddresses.map(({ targetRef }) => [targetRef?.uid, false] as const),
    ]),
  );
}
