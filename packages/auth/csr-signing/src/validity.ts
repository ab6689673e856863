import { timestamp } from '@kcm/core';

const MINUTE_MS = 60_000;
/** A certificate is good at once for a machine whose clock is this far behind. */
const BACKDATE_MS = 5 * MINUTE_MS;
const SHORTEST_REQUEST_MS = 10 * MINUTE_MS;
/** A life shorter than this is not charged for the backdating. */
const SHORT_LIFE_MS = 8 * 60 * MINUTE_MS;

export interface Validity {
  readonly notBefore: number;
  readonly notAfter: number;
}

export interface Limits {
  readonly now: number;
  readonly longestMs: number;
  readonly authorityExpiresAt: number;
}

/** No certificate outlives its authority or the configured duration. It throws once the authority has expired. */
export function validityOf(
  expirationSeconds: number | undefined,
  { now, longestMs, authorityExpiresAt }: Limits,
): Validity {
  if (authorityExpiresAt <= now) {
    throw new Error(`the signer's certificate expired at ${timestamp(authorityExpiresAt)}`);
  }
  const askedMs = Math.max((expirationSeconds ?? Infinity) * 1000, SHORTEST_REQUEST_MS);
  const lifeMs = Math.min(askedMs, longestMs);
  const notBefore = now - BACKDATE_MS;
  const notAfter = (lifeMs < SHORT_LIFE_MS ? now : notBefore) + lifeMs;
  return { notBefore, notAfter: Math.min(notAfter, authorityExpiresAt) };
}
