import { BITS, contains, formatCidr, parseCidr, type Cidr, type Family } from '@kcm/cidr';
import { option, type ValuesOf } from '@kcm/core';

const DEFAULT_MASK = { IPv4: 24, IPv6: 64 };
/** Go refuses more, so a cluster with more could not be handed back to it. */
const MOST_IPV6_BITS = 16;

export const options = {
  allocateNodeCidrs: option.boolean(
    'allocate-node-cidrs',
    false,
    'Gives each node a range of pod addresses from --cluster-cidr. The controller runs only with this.',
  ),
  allocatorType: option.string(
    'cidr-allocator-type',
    'RangeAllocator',
    "How nodes' ranges are chosen. Only RangeAllocator is supported.",
  ),
  clusterCidrs: option.list('cluster-cidr', [], "The pods' address range, or one of each family."),
  serviceCidrs: option.list(
    'service-cluster-ip-range',
    [],
    "The Services' address range, or one of each family. No node gets a part of it.",
  ),
  maskSize: option.integer(
    'node-cidr-mask-size',
    0,
    "The prefix length of a node's range in a single-stack cluster. Zero means 24 for IPv4 and 64 for IPv6.",
  ),
  maskSizeIpv4: option.integer(
    'node-cidr-mask-size-ipv4',
    0,
    "The prefix length of a node's IPv4 range. Zero means 24.",
  ),
  maskSizeIpv6: option.integer(
    'node-cidr-mask-size-ipv6',
    0,
    "The prefix length of a node's IPv6 range. Zero means 64.",
  ),
};
type Settings = ValuesOf<typeof options>;

/** One of the cluster's ranges, and how it is divided. */
export interface PoolSpec {
  readonly range: Cidr;
  readonly maskSize: number;
  readonly services?: Cidr;
}

/** The pools that the flags describe, in their order. It throws if they cannot work. */
export function poolsOf(settings: Settings): PoolSpec[] {
  if (settings.allocatorType !== 'RangeAllocator') {
    const type = JSON.stringify(settings.allocatorType);
    throw new Error(
      `--cidr-allocator-type ${type} is not supported: use RangeAllocator, or let a cloud controller manager allocate`,
    );
  }
  const ranges = oneOfEachFamily('cluster-cidr', settings.clusterCidrs);
  const serviceRanges = oneOfEachFamily('service-cluster-ip-range', settings.serviceCidrs);
  if (ranges.length === 0) throw new Error('--allocate-node-cidrs needs --cluster-cidr');
  const masks = maskSizes(
    settings,
    ranges.map(({ family }) => family),
  );
  return ranges.map((range) => {
    const services = serviceRanges.find(({ family }) => family === range.family);
    return checked({ range, maskSize: masks[range.family], services });
  });
}

function oneOfEachFamily(flag: string, texts: readonly string[]): Cidr[] {
  const ranges = texts.map((text) => {
    const range = parseCidr(text);
    if (!range)
      throw new Error(`--${flag}: ${JSON.stringify(text)} is not a range such as 10.244.0.0/16`);
    return range;
  });
  if (new Set(ranges.map(({ family }) => family)).size < ranges.length) {
    throw new Error(`--${flag} takes at most one IPv4 and one IPv6 range`);
  }
  return ranges;
}

function maskSizes(settings: Settings, families: readonly Family[]): Record<Family, number> {
  const { maskSize, maskSizeIpv4: IPv4, maskSizeIpv6: IPv6 } = settings;
  if (maskSize > 0 && (families.length > 1 || IPv4 > 0 || IPv6 > 0)) {
    throw new Error(
      '--node-cidr-mask-size is for a single-stack cluster, and cannot be given with --node-cidr-mask-size-ipv4 or -ipv6',
    );
  }
  for (const [family, size] of [
    ['IPv4', IPv4],
    ['IPv6', IPv6],
  ] as const) {
    if (size === 0 || families.includes(family)) continue;
    throw new Error(
      `--node-cidr-mask-size-${family.toLowerCase()} needs an ${family} range in --cluster-cidr`,
    );
  }
  return {
    IPv4: maskSize || IPv4 || DEFAULT_MASK.IPv4,
    IPv6: maskSize || IPv6 || DEFAULT_MASK.IPv6,
  };
}

function checked(pool: PoolSpec): PoolSpec {
  const { range, maskSize, services } = pool;
  const most = Math.min(
    BITS[range.family],
    range.family === 'IPv6' ? range.prefix + MOST_IPV6_BITS : Infinity,
  );
  if (maskSize < range.prefix || maskSize > most) {
    throw new Error(
      `the node mask size for ${formatCidr(range)} must be from ${range.prefix} to ${most}, and is ${maskSize}`,
    );
  }
  if (services && contains(services, range)) {
    throw new Error(
      `--service-cluster-ip-range ${formatCidr(services)} leaves nothing of ${formatCidr(range)} for nodes`,
    );
  }
  return pool;
}
