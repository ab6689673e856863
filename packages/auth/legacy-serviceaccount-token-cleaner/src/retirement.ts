import { isTerminating, timestamp, type Secret } from '@kcm/core';

export const DAY_MS = 86_400_000;
/** The apiserver writes this when the token is used. */
const LAST_USED = 'kubernetes.io/legacy-token-last-used';
/** The apiserver refuses a token that has this. */
export const INVALID_SINCE = 'kubernetes.io/legacy-token-invalid-since';

export interface Moment {
  readonly now: number;
  /** How long a token must be unused before it is invalidated, and then invalid before it is deleted. */
  readonly periodMs: number;
}

export type Step = 'invalidate' | 'delete' | { readonly keptBecause: string };

/** What is due for a token by its own dates. Its account and its pods have yet to be considered. */
export function stepFor(secret: Secret, { now, periodMs }: Moment): Step {
  const { creationTimestamp = '', labels = {} } = secret.metadata;
  const { [LAST_USED]: lastUsed, [INVALID_SINCE]: invalidSince = '' } = labels;
  const firstRecentDay = dayOf(now - periodMs);

  if (isTerminating(secret)) return { keptBecause: 'it is already being deleted' };
  if (!(Date.parse(creationTimestamp) < now - periodMs)) {
    return { keptBecause: 'it was made within the clean-up period' };
  }
  if (lastUsed !== undefined) {
    if (!isDay(lastUsed)) return { keptBecause: `its label ${LAST_USED} is not a date` };
    if (lastUsed >= firstRecentDay) return { keptBecause: `it was used on ${lastUsed}` };
  }
  if (!isDay(invalidSince)) return 'invalidate';
  if (invalidSince < firstRecentDay) return 'delete';
  return { keptBecause: `it has been invalid only since ${invalidSince}` };
}

/** Whether the apiservers have recorded uses for a whole period. They may have begun at the end of `since`. */
export function hasTrackedUse(since: string | undefined, { now, periodMs }: Moment): boolean {
  return since !== undefined && isDay(since) && Date.parse(since) + DAY_MS + periodMs <= now;
}

/** Such as 2025-03-01, in UTC. */
export function dayOf(time: number): string {
  return timestamp(time).slice(0, 10);
}

function isDay(text: string): boolean {
  const time = Date.parse(text);
  return !Number.isNaN(time) && dayOf(time) === text;
}
