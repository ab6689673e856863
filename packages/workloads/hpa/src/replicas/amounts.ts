import { Quantity } from '@kcm/core';

/** Replica counts and percentages are int32 in the API. */
export const INT32_MAX = 2 ** 31 - 1;
/** Go's clients read a quantity as int64 thousandths. */
const MOST_SHOWN_MILLIS = 2n ** 63n - 1n;
/** Beyond any real amount, and small enough that no sum or ratio of them is infinite. */
const MOST_MILLIS = 10n ** 100n;
/** Above `MOST_MILLIS` whatever its suffix. */
const ABSURD = 1e200;
const SUFFIX = /(?<=\d)(?:[numkMGTPE]|[KMGTPE]i)$/;

/** A quantity in thousandths. It throws a `RangeError` for anything else. */
export function millisOf(quantity: string | number | bigint): bigint {
  // It may be too large to work out, and is a reading all the same.
  const rough = typeof quantity === 'string' ? roughly(quantity) : Number(quantity);
  if (Math.abs(rough) > ABSURD) return rough > 0 ? MOST_MILLIS : -MOST_MILLIS;
  return within(Quantity.parse(quantity).millis, MOST_MILLIS);
}

/** An amount as it appears in a status. */
export function shown(millis: bigint, { binary = false } = {}): string {
  return Quantity.fromMillis(within(millis, MOST_SHOWN_MILLIS), { binary }).toString();
}

export function shownPercent(percent: bigint): number {
  return Number(within(percent, BigInt(INT32_MAX)));
}

export function sum(amounts: Iterable<bigint>): bigint {
  let total = 0n;
  for (const amount of amounts) total += amount;
  return total;
}

/** The replicas that cover a need. */
export function wholeReplicas(needed: number): number {
  return Math.min(INT32_MAX, Math.max(0, Math.ceil(needed)));
}

function roughly(text: string): number {
  const digits = text.replace(SUFFIX, '');
  return /^[\d.eE+-]+$/.test(digits) ? Number(digits) : NaN;
}

function within(amount: bigint, most: bigint): bigint {
  return amount > most ? most : amount < -most ? -most : amount;
}
