import { isReady, isTerminating, type Model } from '@kcm/core';
import {
  canBeEndpoint,
  canonicalAddress,
  familyOf,
  hostnameIn,
  isSpecialAddress,
  portResolver,
  portSetOf,
  type PodView,
  type Port,
  type ServiceView,
} from '@kcm/service-endpoints';

export type Subset = Model<'V1EndpointSubset'>;
type Address = Model<'V1EndpointAddress'>;

interface Member {
  readonly address: Address;
  readonly isReady: boolean;
  readonly ports: readonly Port[];
}

/** The pods' addresses in the Service's first family. Ports that the same pods serve share a subset. */
export function subsetsOf(service: ServiceView, pods: readonly PodView[]): Subset[] {
  const portsOf = portResolver(service);
  const members = pods
    .flatMap((pod) => memberOf(service, pod, portsOf(pod).ports) ?? [])
    .sort((a, b) => (identityOf(a.address) < identityOf(b.address) ? -1 : 1));
  if (!service.spec?.ports?.length) return members.length > 0 ? [subsetOf(members, [])] : [];

  const byPort = new Map<string, { port: Port; servers: Member[] }>();
  for (const member of members) {
    for (const port of member.ports) {
      // A Service's ports differ in name.
      const key = `${port.name ?? ''} ${port.port ?? ''}`;
      const group = byPort.get(key) ?? { port, servers: [] };
      group.servers.push(member);
      byPort.set(key, group);
    }
  }
  const byServers = new Map<string, { ports: Port[]; servers: Member[] }>();
  for (const { port, servers } of byPort.values()) {
    const key = servers.map(({ address }) => address.targetRef?.uid).join();
    const group = byServers.get(key) ?? { ports: [], servers };
    group.ports.push(port);
    byServers.set(key, group);
  }
  return [...byServers.values()].map(({ servers, ports }) => subsetOf(servers, ports));
}

/** The first pod that is left out only for its address. */
export function firstRefused(service: ServiceView, pods: readonly PodView[]): PodView | undefined {
  return pods.find((pod) => isSpecialAddress(addressOf(service, pod) ?? ''));
}

/** Go orders subsets and ports by hashes of its own, so they are compared as sets. */
export function areSameSubsets(a: readonly Subset[], b: readonly Subset[]): boolean {
  const summary = (subsets: readonly Subset[]): string =>
    subsets
      .map(({ addresses = [], notReadyAddresses = [], ports = [] }) =>
        [portSetOf(ports).key, listOf(addresses), listOf(notReadyAddresses)].join('\n'),
      )
      .sort()
      .join('\n');
  return summary(a) === summary(b);
}

function addressOf({ spec }: ServiceView, pod: PodView): string | undefined {
  const { publishNotReadyAddresses = false, ipFamilies: [family] = [] } = spec ?? {};
  if (!canBeEndpoint(pod) || (isTerminating(pod) && !publishNotReadyAddresses)) return undefined;
  return pod.status?.podIPs
    ?.map((one) => canonicalAddress(one.ip))
    .find((one) => family === undefined || familyOf(one) === family);
}

function memberOf(service: ServiceView, pod: PodView, ports: readonly Port[]): Member | undefined {
  const ip = addressOf(service, pod);
  // The apiserver would refuse the whole object.
  if (ip === undefined || isSpecialAddress(ip)) return undefined;
  const { namespace, name, uid } = pod.metadata;
  const address = {
    ip,
    hostname: hostnameIn(service, pod),
    nodeName: pod.spec?.nodeName,
    targetRef: { kind: 'Pod', namespace, name, uid },
  };
  return { address, isReady: !!service.spec?.publishNotReadyAddresses || isReady(pod), ports };
}

function subsetOf(members: readonly Member[], ports: readonly Port[]): Subset {
  const where = (isReady: boolean): Address[] =>
    members.filter((member) => member.isReady === isReady).map(({ address }) => address);
  return {
    addresses: where(true),
    notReadyAddresses: where(false),
    ports: ports as Subset['ports'],
  };
}

/** Sorts as Go's order does: by the text of the address, then by uid. */
function identityOf({ ip, targetRef }: Address): string {
  return `${ip} ${targetRef?.uid ?? ''}`;
}

function listOf(addresses: readonly Address[]): string {
  return addresses
    .map((one) => [identityOf(one), one.hostname, one.nodeName, one.targetRef?.name].join(' '))
    .sort()
    .join();
}
