import type { ZoneShares } from './zone-shares.js';

/** No endpoint may expect over a fifth more traffic than the average. */
const MOST_OVERLOAD = 0.2;

/** A ready endpoint. */
export interface Candidate {
  readonly zone: string | undefined;
  /** The zone that its slice says it serves, if it has not moved since. */
  readonly serves?: string;
  /** Whether a new hint would cost a write of a slice that needs none otherwise. */
  readonly isAtRest: boolean;
}

type Placed = Candidate & { readonly zone: string };
type Counts = ReadonlyMap<string, number>;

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
  if (!candidates.every(isPlaced)) {
    return { refusal: 'One or more endpoints do not have a zone specified' };
  }
  const present = candidates.map(({ serves }) => serves).filter((zone) => zone !== undefined);
  if (isSameSet && present.length === total && isTolerable(present, quotas, slack)) {
    return { zones: present };
  }
  const cheap = assign(candidates, quotas, ({ isAtRest, serves }) =>
    isAtRest && quotas.has(serves ?? '') ? serves : undefined,
  );
  const counts = tally(cheap);
  const isEnough = [...quotas].every(([zone, { least }]) => (counts.get(zone) ?? 0) >= least);
  return { zones: isEnough ? cheap : assign(candidates, quotas, () => undefined) };
}

function isPlaced(candidate: Candidate): candidate is Placed {
  return candidate.zone !== undefined;
}

/** @param pinOf The zone that a candidate must go on serving, if any. */
function assign(
  candidates: readonly Placed[],
  quotas: Quotas,
  pinOf: (candidate: Placed) => string | undefined,
): string[] {
  const zoneOf = (candidate: Placed): string => pinOf(candidate) ?? candidate.zone;
  const free = candidates.filter((candidate) => pinOf(candidate) === undefined);
  const owed = transfers(tally(candidates.map(zoneOf)), tally(free.map(zoneOf)), quotas);
  const loans = loansAmong(free, owed);
  return candidates.map((candidate) => loans.get(candidate) ?? zoneOf(candidate));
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
function transfers(local: Counts, movable: Counts, quotas: Quotas): Map<string, number> {
  const zones = [...quotas].map(([name, quota]) => ({
    name,
    ...quota,
    count: local.get(name) ?? 0,
    pinned: (local.get(name) ?? 0) - (movable.get(name) ?? 0),
  }));
  type Zone = (typeof zones)[number];
  const excess = ({ count, ideal }: Zone): number => count - ideal;
  for (;;) {
    const richestFirst = zones.toSorted((a, b) => excess(b) - excess(a));
    const lender = richestFirst.find(({ count, least, pinned }) => count > Math.max(least, pinned));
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
function loansAmong(free: readonly Placed[], owed: Map<string, number>): Map<Placed, string> {
  const loans = new Map<Placed, string>();
  const tryLoan = (candidate: Placed, to = candidate.zone): void => {
    const toLend = -(owed.get(candidate.zone) ?? 0);
    const toBorrow = owed.get(to) ?? 0;
    if (toLend <= 0 || toBorrow <= 0 || loans.has(candidate)) return;
    owed.set(candidate.zone, 1 - toLend).set(to, toBorrow - 1);
    loans.set(candidate, to);
  };
  for (const candidate of free) tryLoan(candidate, candidate.serves);
  for (const candidate of [...free.filter(({ zone, serves }) => serves !== zone), ...free]) {
    for (const to of owed.keys()) tryLoan(candidate, to);
  }
  return loans;
}

function tally(zones: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const zone of zones) counts.set(zone, (counts.get(zone) ?? 0) + 1);
  return counts;
}
