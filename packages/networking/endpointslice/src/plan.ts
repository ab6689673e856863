import { deepEqual, isTerminating, type Draft, type EndpointSlice } from '@kcm/core';
import type { PodView, ServiceView } from '@kcm/service-endpoints';
import { membershipOf, podNameOf, type Members, type Membership } from './endpoints.js';
import { distributionOf, isAuto, withBalancedHints, withLocalHints } from './hints.js';
import { groupsOf, pack, type Packing } from './packing.js';
import { endpointsIn, isOwnedBy, labelsFor, newSlice, rewrittenSlice } from './slices.js';
import type { NodeView } from './views.js';
import type { ZoneShares } from './zone-shares.js';

/** All that decides the slices of one Service. */
export interface Situation {
  readonly service: ServiceView;
  readonly pods: readonly PodView[];
  /** The slices labelled as this controller's and this Service's. */
  readonly slices: readonly EndpointSlice[];
  readonly nodeNamed: (name: string) => NodeView | undefined;
  readonly zoneShares: () => ZoneShares | undefined;
  readonly maxEndpointsPerSlice: number;
  readonly preferSameTrafficDistribution: boolean;
  readonly triggerTime?: string;
}

export type Write =
  | { readonly verb: 'create'; readonly slice: Draft<EndpointSlice> }
  | { readonly verb: 'update' | 'delete'; readonly slice: EndpointSlice };

/** What one address family comes to once the plan is carried out. */
export interface FamilySummary {
  readonly family: string;
  readonly endpoints: number;
  readonly added: number;
  readonly removed: number;
  readonly slices: number;
  /** How many slices a perfect packing would take. */
  readonly fewestSlices: number;
  /** Why `topology-mode: Auto` gives it no hints. */
  readonly refusal?: string;
}

export interface Plan extends Pick<Membership, 'stranded' | 'refused'> {
  /** Writes that take no wanted endpoint out of a slice. */
  readonly first: readonly Write[];
  /** Writes that are safe only once all of `first` have succeeded. */
  readonly last: readonly Write[];
  readonly families: readonly FamilySummary[];
  readonly isAuto: boolean;
  readonly distribution?: string;
}

/** Decides the writes that bring a Service's slices up to date. */
export function planSlices(situation: Situation): Plan {
  const { service, pods, nodeNamed, maxEndpointsPerSlice: limit } = situation;
  const { byFamily, stranded, refused } = membershipOf(service, pods, nodeNamed);
  const distribution = distributionOf(service, situation.preferSameTrafficDistribution);
  // A terminating slice may vanish at any moment, so its endpoints need another.
  const live = situation.slices.filter((slice) => !isTerminating(slice));
  const isUsable = (slice: EndpointSlice): boolean =>
    isOwnedBy(slice, service) && byFamily.has(slice.addressType);
  const parts = [...byFamily].map(([family, plain]) => {
    const slices = live.filter((slice) => slice.addressType === family && isUsable(slice));
    const { members, refusal } = isAuto(service)
      ? withBalancedHints(plain, slices, situation.zoneShares())
      : { members: distribution ? withLocalHints(plain, distribution) : plain, refusal: undefined };
    const packing = pack(members, slices, limit);
    const counts = { ...countsOf(members, slices, limit), slices: packing.bins.length };
    return { ...writesFor(packing, family, situation), summary: { family, refusal, ...counts } };
  });
  const unusable = live.filter((slice) => !isUsable(slice));
  return {
    first: parts.flatMap(({ first }) => first),
    last: [...parts.flatMap(({ last }) => last), ...unusable.map(deletion)],
    families: parts.map(({ summary }) => summary),
    stranded,
    refused,
    isAuto: isAuto(service),
    distribution,
  };
}

function writesFor(
  { bins, surplus }: Packing,
  addressType: string,
  { service, triggerTime }: Situation,
): Pick<Plan, 'first' | 'last'> {
  const labels = labelsFor(service);
  const first: Write[] = [];
  const last = surplus.map(deletion);
  for (const { slice, portSet, endpoints, isChanged, isDonor } of bins) {
    const content = { addressType, ports: portSet.ports, endpoints };
    if (!slice) first.push({ verb: 'create', slice: newSlice(service, content, triggerTime) });
    else if (isChanged || !deepEqual(slice.metadata.labels, labels)) {
      const rewritten = rewrittenSlice(slice, service, content, triggerTime);
      (isDonor ? last : first).push({ verb: 'update', slice: rewritten });
    }
  }
  return { first, last };
}

function deletion(slice: EndpointSlice): Write {
  return { verb: 'delete', slice };
}

function countsOf(
  members: Members,
  slices: readonly EndpointSlice[],
  limit: number,
): Pick<FamilySummary, 'endpoints' | 'added' | 'removed' | 'fewestSlices'> {
  let [staying, removed] = [0, 0];
  for (const slice of slices) {
    for (const listed of endpointsIn(slice)) {
      if (members.has(podNameOf(listed))) staying++;
      else removed++;
    }
  }
  const fewest = groupsOf(members.values()).reduce(
    (sum, { endpoints }) => sum + Math.ceil(endpoints.length / limit),
    0,
  );
  const added = Math.max(0, members.size - staying);
  return { endpoints: members.size, added, removed, fewestSlices: Math.max(1, fewest) };
}
