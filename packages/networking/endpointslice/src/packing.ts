import type { EndpointSlice } from '@kcm/core';
import { NO_PORTS, portSetOf, type PortSet } from '@kcm/service-endpoints';
import { isUpToDate, podNameOf, type Member, type Members } from './endpoints.js';
import { endpointsIn } from './slices.js';
import type { Endpoint } from './views.js';

/** What one slice is to hold. */
export interface Bin {
  /** Absent if it must be created. */
  readonly slice?: EndpointSlice;
  portSet: PortSet;
  readonly endpoints: Endpoint[];
  isChanged: boolean;
  /**
   * Whether it gives up an endpoint that is still wanted. It then takes none from another slice,
   * so writing donors last keeps every endpoint listed throughout.
   */
  isDonor: boolean;
}

export interface Packing {
  readonly bins: readonly Bin[];
  /** The slices that are no longer needed. */
  readonly surplus: readonly EndpointSlice[];
}

type Unplaced = Map<string, Member>;

/** Spreads the members of one address family over its slices, changing as few as it can. */
export function pack(members: Members, slices: readonly EndpointSlice[], limit: number): Packing {
  const unplaced = new Map(members);
  const bins = keepInPlace(slices, unplaced, limit);
  for (const bin of bins) {
    const listed = listedIn(bin);
    if (listed.length === bin.endpoints.length) continue;
    bin.isChanged = true;
    bin.isDonor = listed.filter((one) => members.has(podNameOf(one))).length > bin.endpoints.length;
  }
  for (const { portSet, endpoints } of groupsOf(unplaced.values())) {
    place(endpoints, portSet, bins, limit);
  }
  const usedPorts = new Set(bins.filter(isOccupied).map(({ portSet }) => portSet.key));
  // A slice that was empty already and has the right ports does no harm, and Go leaves it too.
  const needed = bins.filter(
    (bin) => isOccupied(bin) || (!bin.isChanged && usedPorts.has(bin.portSet.key)),
  );
  if (needed.length === 0) needed.push(placeholderAmong(bins));
  const kept = new Set(needed.map(({ slice }) => slice));
  return { bins: needed, surplus: slices.filter((slice) => !kept.has(slice)) };
}

/** Members by their port set. */
export function groupsOf(members: Iterable<Member>): { portSet: PortSet; endpoints: Endpoint[] }[] {
  const groups = new Map<string, { portSet: PortSet; endpoints: Endpoint[] }>();
  for (const { portSet, endpoint } of members) {
    const group = groups.get(portSet.key);
    if (group) group.endpoints.push(endpoint);
    else groups.set(portSet.key, { portSet, endpoints: [endpoint] });
  }
  return [...groups.values()];
}

function keepInPlace(slices: readonly EndpointSlice[], unplaced: Unplaced, limit: number): Bin[] {
  const bins = slices.map((slice) => ({ ...newBin(portSetOf(slice.ports ?? [])), slice }));
  for (const bin of bins) {
    bin.isChanged = false;
    keepListed(bin, unplaced, limit);
  }
  // When the ports of all its endpoints have changed, a slice follows them in one atomic write.
  for (const bin of bins.filter((one) => !isOccupied(one))) {
    const survivor = listedIn(bin)
      .map((endpoint) => unplaced.get(podNameOf(endpoint)))
      .find((member) => member !== undefined);
    if (!survivor) continue;
    setPorts(bin, survivor.portSet);
    keepListed(bin, unplaced, limit);
  }
  return bins;
}

function keepListed(bin: Bin, unplaced: Unplaced, limit: number): void {
  for (const listed of listedIn(bin)) {
    const member = unplaced.get(podNameOf(listed));
    if (member?.portSet.key !== bin.portSet.key || bin.endpoints.length >= limit) continue;
    unplaced.delete(podNameOf(listed));
    const isCurrent = isUpToDate(listed, member.endpoint);
    bin.endpoints.push(isCurrent ? listed : member.endpoint);
    bin.isChanged ||= !isCurrent;
  }
}

/** Uses writes that happen anyway, then one more for each slice's worth that is left. */
function place(endpoints: Endpoint[], portSet: PortSet, bins: Bin[], limit: number): void {
  const open = bins.filter(({ isDonor }) => !isDonor);
  const alike = open.filter((bin) => bin.portSet.key === portSet.key);
  const fullestFirst = alike.sort((a, b) => b.endpoints.length - a.endpoints.length);
  const fill = (bin: Bin): void => {
    if (endpoints.length === 0) return;
    setPorts(bin, portSet);
    bin.endpoints.push(...endpoints.splice(0, limit - bin.endpoints.length));
    bin.isChanged = true;
  };
  fullestFirst.filter(({ isChanged }) => isChanged).forEach(fill);
  open.filter((bin) => !isOccupied(bin)).forEach(fill);
  while (endpoints.length > 0) {
    const roomy = fullestFirst.find((bin) => bin.endpoints.length + endpoints.length <= limit);
    const bin = roomy ?? newBin(portSet);
    if (!roomy) bins.push(bin);
    fill(bin);
  }
}

/** An empty slice tells a Service without endpoints from one that nobody has looked at yet. */
function placeholderAmong(bins: readonly Bin[]): Bin {
  const ready = bins.find(({ isChanged, portSet }) => !isChanged && portSet.key === NO_PORTS.key);
  const bin = ready ?? bins[0] ?? newBin(NO_PORTS);
  setPorts(bin, NO_PORTS);
  return bin;
}

function newBin(portSet: PortSet): Bin {
  return { portSet, endpoints: [], isChanged: true, isDonor: false };
}

function setPorts(bin: Bin, portSet: PortSet): void {
  if (bin.portSet.key === portSet.key) return;
  bin.portSet = portSet;
  bin.isChanged = true;
}

function listedIn({ slice }: Bin): readonly Endpoint[] {
  return slice ? endpointsIn(slice) : [];
}

function isOccupied({ endpoints }: Bin): boolean {
  return endpoints.length > 0;
}
