import { deepEqual, isReady, isTerminating } from '@kcm/core';
import {
  canBeEndpoint,
  canonicalAddress,
  familyOf,
  hostnameIn,
  isSpecialAddress,
  portResolver,
  type PodView,
  type PortSet,
  type ServiceView,
} from '@kcm/service-endpoints';
import type { Endpoint, NodeView } from './views.js';

/** An endpoint that some slice must list. */
export interface Member {
  readonly endpoint: Endpoint;
  readonly portSet: PortSet;
}

/** The members of one address family, by the name of their pod. */
export type Members = ReadonlyMap<string, Member>;

export interface Membership {
  readonly byFamily: ReadonlyMap<string, Members>;
  /** Pods that are left out because their node does not exist. */
  readonly stranded: readonly PodView[];
  /** Addresses that are left out because the apiserver would refuse the whole slice. */
  readonly refused: readonly { readonly pod: string; readonly address: string }[];
}

/** The endpoints that the selected pods give a Service, without hints. */
export function membershipOf(
  service: ServiceView,
  pods: readonly PodView[],
  nodeNamed: (name: string) => NodeView | undefined,
): Membership {
  const families = service.spec?.ipFamilies ?? [];
  const byFamily = new Map(families.map((family) => [family, new Map<string, Member>()]));
  const stranded: PodView[] = [];
  const refused = [];
  const portsOf = portResolver(service);
  for (const pod of pods.filter(canBeEndpoint)) {
    const node = nodeNamed(pod.spec?.nodeName ?? '');
    if (!node && !service.spec?.publishNotReadyAddresses) {
      stranded.push(pod);
      continue;
    }
    const portSet = portsOf(pod);
    for (const { ip } of pod.status?.podIPs ?? []) {
      const address = canonicalAddress(ip);
      const members = byFamily.get(familyOf(address));
      if (!members) continue;
      const { name } = pod.metadata;
      if (isSpecialAddress(address)) refused.push({ pod: name, address });
      else members.set(name, { endpoint: endpointOf(service, pod, node, address), portSet });
    }
  }
  return { byFamily, stranded, refused };
}

/** Whether two versions of a pod give the same endpoint to a Service that selects both. */
export function giveSameEndpoint(a: PodView, b: PodView): boolean {
  return (
    isReady(a) === isReady(b) &&
    isTerminating(a) === isTerminating(b) &&
    a.spec?.nodeName === b.spec?.nodeName &&
    deepEqual(a.status?.podIPs, b.status?.podIPs)
  );
}

/** Whether a listed endpoint says all that the wanted one does. Fields that we never set are ignored. */
export function isUpToDate(listed: Endpoint, wanted: Endpoint): boolean {
  return (
    listed.nodeName === wanted.nodeName &&
    listed.zone === wanted.zone &&
    listed.hostname === wanted.hostname &&
    listed.conditions?.ready === wanted.conditions?.ready &&
    listed.conditions?.serving === wanted.conditions?.serving &&
    listed.conditions?.terminating === wanted.conditions?.terminating &&
    listed.targetRef?.uid === wanted.targetRef?.uid &&
    listed.targetRef?.kind === wanted.targetRef?.kind &&
    listed.targetRef?.namespace === wanted.targetRef?.namespace &&
    deepEqual(listed.addresses, wanted.addresses) &&
    deepEqual(listed.hints, wanted.hints)
  );
}

export function podNameOf(endpoint: Endpoint): string {
  return endpoint.targetRef?.name ?? '';
}

export function zoneOf(node: NodeView | undefined): string | undefined {
  const zone = node?.metadata.labels?.['topology.kubernetes.io/zone'];
  return zone === '' ? undefined : zone;
}

function endpointOf(
  service: ServiceView,
  pod: PodView,
  node: NodeView | undefined,
  address: string,
): Endpoint {
  const { namespace, name, uid } = pod.metadata;
  const serving = isReady(pod);
  const terminating = isTerminating(pod);
  const ready = !!service.spec?.publishNotReadyAddresses || (serving && !terminating);
  return {
    addresses: [address],
    conditions: { ready, serving, terminating },
    hostname: hostnameIn(service, pod),
    nodeName: pod.spec?.nodeName,
    zone: zoneOf(node),
    targetRef: { kind: 'Pod', namespace, name, uid },
    hints: undefined,
  };
}
