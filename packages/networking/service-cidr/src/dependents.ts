import { contains, parseAddress, parseCidr, type Cidr } from '@kcm/cidr';
import { IPAddresses, isTerminating, type ObjectOf, type ServiceCIDR } from '@kcm/core';

const MANAGED_BY = 'ipaddress.kubernetes.io/managed-by';
const APISERVER = 'ipallocator.k8s.io';

export const Addresses = IPAddresses.select(`metadata.labels[${MANAGED_BY}]`);
export type Address = ObjectOf<typeof Addresses>;

/**
 * A Service address that would be in no range if `leaving` went. Another ServiceCIDR that is being
 * deleted does not count, or two could each go on the strength of the other.
 */
export function dependentOf(
  leaving: ServiceCIDR,
  all: readonly ServiceCIDR[],
  addresses: readonly Address[],
): string | undefined {
  const staying = all
    .filter((one) => !isTerminating(one) && one.metadata.uid !== leaving.metadata.uid)
    .flatMap(rangesOf);
  const uncovered = rangesOf(leaving).filter(
    (range) => !staying.some((other) => contains(other, range)),
  );
  if (uncovered.length === 0) return undefined;
  return addresses.find(({ metadata: { name, labels } }) => {
    const address = labels?.[MANAGED_BY] === APISERVER && parseAddress(name);
    return (
      address &&
      uncovered.some((range) => offers(range, address)) &&
      !staying.some((range) => offers(range, address))
    );
  })?.metadata.name;
}

function rangesOf({ spec }: ServiceCIDR): Cidr[] {
  return spec?.cidrs?.flatMap((text) => parseCidr(text) ?? []) ?? [];
}

/** A range's first address is never given to a Service, nor is an IPv4 range's last. */
function offers(range: Cidr, address: Cidr): boolean {
  const isBroadcast = range.family === 'IPv4' && address.first === range.last;
  return contains(range, address) && address.first !== range.first && !isBroadcast;
}
