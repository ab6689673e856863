import type { EndpointSlice } from '@kcm/core';
import type { ServiceView } from '@kcm/service-endpoints';
import { podNameOf, type Member, type Members } from './endpoints.js';
import { endpointsIn } from './slices.js';
import type { Endpoint } from './views.js';
import { balance, type Candidate } from './zone-balance.js';
import type { ZoneShares } from './zone-shares.js';

/** Whether hints follow the zones' CPU. The older annotation wins, and either overrides `trafficDistribution`. */
export function isAuto({ metadata: { annotations } }: ServiceView): boolean {
  const mode =
    annotations?.['service.kubernetes.io/topology-aware-hints'] ??
    annotations?.['service.kubernetes.io/topology-mode'];
  return mode === 'Auto' || mode === 'auto';
}

/** The Service's `trafficDistribution`, if it is in force. */
export function distributionOf(
  service: ServiceView,
  allowsPreferSame: boolean,
): string | undefined {
  const value = service.spec?.trafficDistribution;
  const isPreferSame = value === 'PreferSameZone' || value === 'PreferSameNode';
  const isKnown = value === 'PreferClose' || (isPreferSame && allowsPreferSame);
  return isKnown && !isAuto(service) ? value : undefined;
}

/** Points each ready endpoint at its own zone, and for `PreferSameNode` at its node too. */
export function withLocalHints(members: Members, distribution: string): Members {
  const hinted = new Map(members);
  for (const [name, member] of readyAmong(members)) {
    const { zone, nodeName } = member.endpoint;
    const node = distribution === 'PreferSameNode' ? nodeName : undefined;
    if (zone ?? node) hinted.set(name, withHints(member, zone, node));
  }
  return hinted;
}

/** Points each ready endpoint at a zone that needs it, or says why none gets a hint. */
export function withBalancedHints(
  members: Members,
  slices: readonly EndpointSlice[],
  shares: ZoneShares | undefined,
): { members: Members; refusal?: string } {
  const listed = new Map<string, Candidate>();
  for (const slice of slices) {
    const endpoints = endpointsIn(slice);
    // A lone slice is rewritten whatever has changed.
    const isAtRest = slices.length > 1 && endpoints.every((one) => isUnmoved(one, members));
    for (const endpoint of endpoints.filter(({ conditions }) => conditions?.ready)) {
      const serves = endpoint.hints?.forZones?.[0]?.name;
      listed.set(podNameOf(endpoint), { zone: endpoint.zone, serves, isAtRest });
    }
  }
  const ready = readyAmong(members);
  const candidates = ready.map(([name, { endpoint }]) => {
    const known = listed.get(name);
    return known && known.zone === endpoint.zone ? known : { zone: endpoint.zone, isAtRest: false };
  });
  const outcome = balance(candidates, shares, listed.size === ready.length);
  if ('refusal' in outcome) return { members, refusal: outcome.refusal };
  const hinted = new Map(members);
  ready.forEach(([name, member], i) => hinted.set(name, withHints(member, outcome.zones[i])));
  return { members: hinted };
}

function isUnmoved(listed: Endpoint, members: Members): boolean {
  const wanted = members.get(podNameOf(listed))?.endpoint;
  return wanted?.zone === listed.zone && wanted?.conditions?.ready === listed.conditions?.ready;
}

function readyAmong(members: Members): [string, Member][] {
  return [...members].filter(([, { endpoint }]) => endpoint.conditions?.ready);
}

function withHints({ endpoint, portSet }: Member, zone?: string, node?: string): Member {
  const hints = {
    forZones: zone ? [{ name: zone }] : undefined,
    forNodes: node ? [{ name: node }] : undefined,
  };
  return { endpoint: { ...endpoint, hints }, portSet };
}
