import type { ZoneShares } from './zone-shares.js';

/** No endpoint may expect over a fifth more traffic than the average. */
const MOST_OVERLOAD = 0.2;

/** A ready endpoint. */
export interface Candidate {
  readonly zone: string | undefined;
  /** The zone that its slice says it serves, if it has not moved since. */
  readonly serves?: string;
}

/** The zone that each candidate is to serve, in their order, or why there can be no hints. */
export type Balance = { readonly zones: readonly string[] } | { readonly refusal: string };

interface Quota {
  readonly least: number;
  readonly ideal: number;
}

type Quotas = ReadonlyMap<string, Quota>;

/**
 * Gives each zone endpoints in proportion to its CPU, for `topology-mode: Auto`.
 * @param isSameSet Whether the slices already list exactly these endpoints as ready.
 */
export function balance(
  candidates: readonly Candidate[],
  shares: ZoneShares | undefined,
  isSameSet: boolean,
): Balance {
  if (!shares) {
    return {
      refusal:
        'Insufficient Node information: allocatable CPU or zone not specified on one or more nodes',
    };
  }
  const total = candidates.length;
  const sizes = `(${total} endpoints, ${shares.size} zones)`;
  if (total < shares.size) return { refusal: `Insufficient number of endpoints ${sizes}` };
  const quotas = new Map([...shares].map(([zone, share]) => [zone, quotaOf(share * total)]));
  const slack = [...quotas.values()].reduce((left, { least }) => left - least, total);
  if (slack < 0) {
    return {
      refusal: `Unable to allocate minimum required endpoints to each zone without exceeding overload threshold ${sizes}`,
    };
  }
  const homes = candidates.flatMap(({ zone }) => zone ?? []);
  if (homes.length < total) {
    return { refusal: 'One or more endpoints do not have a zone specified' };
  }
  const present = candidates.flatMap(({ serves }) => serves ?? []);
  const canStay = isSameSet && present.length === total && isTolerable(present, quotas, slack);
  return { zones: canStay ? present : lend(candidates, homes, transfers(tally(homes), quotas)) };
}

function quotaOf(exact: number): Quota {
  // Not a division: at a whole number, the rounding must fall as it does in Go.
  const least = Math.ceil(exact * (1 / (1 + MOST_OVERLOAD)));
  return { least, ideal: Math.max(exact, least) };
}

/** Go's test for leaving hints alone. Sharing it lets either program take over without a write. */
function isTolerable(served: readonly string[], quotas: Quotas, slack: number): boolean {
  return [...tally(served)].every(([zone, count]) => {
    const quota = quotas.get(zone);
    return quota !== undefined && count <= quota.least + slack;
  });
}

/** How many endpoints each zone borrows, or lends if negative. */
function transfers(local: ReadonlyMap<string, number>, quotas: Quotas): Map<string, number> {
  const zones = [...quotas].map(([name, quota]) => ({
    name,
    ...quota,
    count: local.get(name) ?? 0,
  }));
  type Zone = (typeof zones)[number];
  const excess = ({ count, ideal }: Zone): number => count - ideal;
  for (;;) {
    const richestFirst = zones.toSorted((a, b) => excess(b) - excess(a));
    const lender = richestFirst.find(({ count, least }) => count > least);
    const overloaded = richestFirst.findLast(({ count, least }) => count < least);
    const borrower = overloaded ?? richestFirst.at(-1);
    if (!lender || !borrower) break;
    if (!overloaded && !isWorthCrossing(excess(lender), -excess(borrower))) break;
    lender.count--;
    borrower.count++;
  }
  return new Map(zones.map(({ name, count }) => [name, count - (local.get(name) ?? 0)]));
}

/** Traffic between zones costs money, so a fraction of an endpoint is no reason for it. */
function isWorthCrossing(spare: number, lacking: number): boolean {
  return Math.min(spare, lacking) >= 0.5 && Math.max(spare, lacking) >= 1;
}

/** Chooses the endpoints that serve another zone: first those that do, then those being written anyway. */
function lend(
  candidates: readonly Candidate[],
  homes: readonly string[],
  owed: Map<string, number>,
): string[] {
  const zones = [...homes];
  const tryLoan = (i: number, to: string | undefined): void => {
    const from = homes[i];
    if (from === undefined || to === undefined || zones[i] !== from) return;
    const [toLend, toBorrow] = [-(owed.get(from) ?? 0), owed.get(to) ?? 0];
    if (toLend <= 0 || toBorrow <= 0) return;
    owed.set(from, 1 - toLend).set(to, toBorrow - 1);
    zones[i] = to;
  };
  for (const [i, { serves }] of candidates.entries()) tryLoan(i, serves);
  for (const isAtHome of [false, true]) {
    for (const [i, { zone, serves }] of candidates.entries()) {
      if ((serves === zone) === isAtHome) for (const to of owed.keys()) tryLoan(i, to);
    }
  }
  return zones;
}

function tally(zones: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const zone of zones) counts.set(zone, (counts.get(zone) ?? 0) + 1);
  return counts;
}
