import { isIP } from 'node:net';
import type { EndpointsObject, Model } from '@kcm/core';
import { canonicalAddress, familyOf, portSetOf, type Port } from '@kcm/service-endpoints';

export type Endpoint = Model<'V1Endpoint'>;

/** The most that the apiserver takes in one slice. */
const SLICE_CAPACITY = 1000;

/** What one slice is to hold. */
export interface Content {
  readonly addressType: string;
  readonly ports: readonly Port[];
  readonly endpoints: Endpoint[];
}

export interface Mirror {
  readonly contents: readonly Content[];
  /** How many addresses are left out because they are no IP addresses. */
  readonly invalid: number;
  /** How many are left out because their subset is too large. */
  readonly excess: number;
}

/** One slice for each address family and set of ports. Of a subset that is too large, ready addresses go first. */
export function mirrorOf({ subsets = [] }: EndpointsObject, maxPerSubset: number): Mirror {
  const groups = new Map<string, Omit<Content, 'endpoints'> & { listed: Map<string, Endpoint> }>();
  let [invalid, excess] = [0, 0];
  for (const { addresses = [], notReadyAddresses = [], ports: given = [] } of subsets) {
    const { key, ports } = portSetOf(
      given.map(({ name = '', port, protocol, appProtocol }) => ({
        name,
        port,
        protocol,
        appProtocol,
      })),
    );
    const all = [
      ...addresses.map((address) => endpointOf(address, true)),
      ...notReadyAddresses.map((address) => endpointOf(address, false)),
    ];
    const valid = all.filter((endpoint) => endpoint !== undefined);
    invalid += all.length - valid.length;
    excess += Math.max(0, valid.length - maxPerSubset);
    for (const endpoint of valid.slice(0, maxPerSubset)) {
      const addressType = familyOf(endpoint.addresses.join());
      const group = groups.get(addressType + key) ?? {
        addressType,
        ports,
        listed: new Map<string, Endpoint>(),
      };
      group.listed.set(identityOf(endpoint), endpoint);
      groups.set(addressType + key, group);
    }
  }
  const contents = [...groups.values()].flatMap(({ listed, ...group }) => {
    const endpoints = [...listed.values()];
    return Array.from({ length: Math.ceil(listed.size / SLICE_CAPACITY) }, (_, i) => ({
      ...group,
      endpoints: endpoints.slice(i * SLICE_CAPACITY, (i + 1) * SLICE_CAPACITY),
    }));
  });
  return { contents, invalid, excess };
}

/** Equal for two versions of one endpoint. */
export function identityOf({ addresses, hostname, targetRef }: Endpoint): string {
  return JSON.stringify([addresses, hostname, targetRef?.namespace, targetRef?.name]);
}

function endpointOf(
  { ip, hostname, nodeName, targetRef }: Model<'V1EndpointAddress'>,
  ready: boolean,
): Endpoint | undefined {
  // An old server stored an address with leading zeros as it was typed.
  if (!isIP(ip.replace(/\b0+(?=\d)/g, '')) || ip.includes('%')) return undefined;
  return {
    addresses: [canonicalAddress(ip)],
    conditions: { ready },
    hostname,
    nodeName,
    targetRef,
  };
}
