import {
  controllerReference,
  deepEqual,
  Endpoints,
  isTerminating,
  own,
  type Draft,
  type EndpointSlice,
  type EndpointsObject,
} from '@kcm/core';
import {
  hasSelector,
  isLeaderLock,
  portSetOf,
  slicesManagedBy,
  withTriggerTime,
  type ServiceView,
} from '@kcm/service-endpoints';
import { identityOf, type Content, type Endpoint } from './mirror.js';

const SKIP_MIRROR = 'endpointslice.kubernetes.io/skip-mirror';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const mirrors = slicesManagedBy('endpointslicemirroring-controller.k8s.io');

export interface Plan {
  readonly create: readonly Draft<EndpointSlice>[];
  readonly update: readonly EndpointSlice[];
  /** Only once the others have succeeded, so that no address is missing in between. */
  readonly remove: readonly EndpointSlice[];
}

/** Why Endpoints are not mirrored, if they are not. */
export function reasonToSkip(
  { metadata }: EndpointsObject,
  service: ServiceView | undefined,
): string | undefined {
  if (!service) return 'no Service has their name';
  if (hasSelector(service)) return 'their Service has a selector';
  if (isLeaderLock(metadata.annotations)) return 'they are a leader lock';
  if (own(metadata.labels, SKIP_MIRROR) === 'true') return `they are labelled ${SKIP_MIRROR}`;
  return metadata.deletionTimestamp && 'they are being deleted';
}

/** The fewest writes that leave one slice for each of `contents`. */
export function planMirror(
  source: EndpointsObject,
  contents: readonly Content[],
  slices: readonly EndpointSlice[],
): Plan {
  const { namespace, name, uid } = source.metadata;
  const labels = { ...source.metadata.labels, ...mirrors.labelsFor(name) };
  const { [LAST_APPLIED]: applied, ...annotations } = withTriggerTime(source.metadata.annotations);
  const live = slices.filter((slice) => !isTerminating(slice));
  const usable = live.filter(({ metadata }) =>
    metadata.ownerReferences?.some((owner) => owner.uid === uid),
  );
  const paired = new Map<Content, EndpointSlice>();
  // First those that are right, then those of the same ports. A slice's address type cannot change.
  for (const keyOf of [contentKey, portsKey, ({ addressType }: Holding) => addressType]) {
    const taken = new Set(paired.values());
    const free = new Map<string, EndpointSlice[]>();
    for (const slice of usable.filter((one) => !taken.has(one))) {
      const key = keyOf(slice);
      const alike = free.get(key) ?? [];
      alike.push(slice);
      free.set(key, alike);
    }
    for (const content of contents.filter((one) => !paired.has(one))) {
      const slice = free.get(keyOf(content))?.pop();
      if (slice) paired.set(content, slice);
    }
  }
  const ownerReferences = [controllerReference(Endpoints, source)];
  const metadata = { namespace, generateName: `${name}-`, labels, annotations, ownerReferences };
  const kept = new Set(paired.values());
  return {
    create: contents.filter((one) => !paired.has(one)).map((content) => ({ metadata, ...content })),
    update: [...paired].flatMap(([content, slice]) =>
      holdsSame(slice, content) &&
      deepEqual(slice.metadata.labels, labels) &&
      deepEqual(slice.metadata.annotations ?? {}, annotations)
        ? []
        : [{ ...slice, ...content, metadata: { ...slice.metadata, labels, annotations } }],
    ),
    remove: live.filter((slice) => !kept.has(slice)),
  };
}

/** A slice, or what one is to hold. The apiserver sends `null` for an empty list. */
export interface Holding {
  readonly addressType: string;
  readonly ports?: Content['ports'] | null;
  readonly endpoints?: readonly Endpoint[] | null;
}

export function portsKey({ addressType, ports }: Holding): string {
  return addressType + portSetOf(ports ?? []).key;
}

/** What each endpoint says, by where it is listed. */
export function entriesOf(holding: Holding): [where: string, says: string][] {
  const ports = portsKey(holding);
  return (holding.endpoints ?? []).map((endpoint) => {
    const { conditions, nodeName, targetRef } = endpoint;
    const says = [conditions?.ready, nodeName, targetRef?.kind, targetRef?.uid].join();
    return [ports + identityOf(endpoint), says];
  });
}

export function holdsSame(one: Holding, other: Holding): boolean {
  return contentKey(one) === contentKey(other);
}

function contentKey(holding: Holding): string {
  return entriesOf(holding)
    .map((entry) => entry.join())
    .sort()
    .join();
}
