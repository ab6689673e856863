import { ApiError, isTerminating, type Pass, type Term } from '@kcm/core';
import { AttachmentView, type Attachment } from '../views.js';
import type { watches } from '../watches.js';

/** The longest that an apiserver works on a request. */
export const UNANSWERED_WRITE_MS = 60_000;
/** After an error the apiserver does no more, but etcd may still commit what it was given. */
const ANSWERED_WRITE_MS = 10_000;
const GATEWAY_TIMEOUT = 504;

/** A write that may yet take effect. */
export interface UncertainWrite {
  readonly untilMs: number;
}

/** The writes to one attachment whose outcome is unknown. */
export interface UncertainWrites {
  /** After another try, an attachment that appears need not be the one of unknown outcome. */
  uncertainCreate?: UncertainWrite & { readonly isRetried?: boolean };
  uncertainDelete?: UncertainWrite & { readonly uid: string };
}

/** Until when a write that failed this way may take effect, given an earlier one of its kind. */
export function uncertainAfter(
  error: unknown,
  nowMs: number,
  earlier: UncertainWrite | undefined,
): UncertainWrite {
  const isAnswered = error instanceof ApiError && error.code !== GATEWAY_TIMEOUT;
  const untilMs = nowMs + (isAnswered ? ANSWERED_WRITE_MS : UNANSWERED_WRITE_MS);
  return { untilMs: Math.max(untilMs, earlier?.untilMs ?? 0) };
}

/** When the first of them expires. */
export function expiryMs({ uncertainCreate, uncertainDelete }: UncertainWrites): number {
  return Math.min(uncertainCreate?.untilMs ?? Infinity, uncertainDelete?.untilMs ?? Infinity);
}

/**
 * Forgets the writes that have expired, if the cache is right about their attachment. A write that
 * landed at the last moment may not be in the cache yet, and is then waited for some more.
 */
export async function expireUncertainWrites(
  writes: UncertainWrites,
  name: string,
  { api, caches, clock }: Pass & Term<typeof watches>,
): Promise<void> {
  const nowMs = clock.monotonic();
  const live = await api.get(AttachmentView, { name });
  const isCacheRight = stageOf(live) === stageOf(caches.attachments.get({ name }));
  const reviewed = <D extends UncertainWrite>(write: D | undefined): D | undefined => {
    if (!write || write.untilMs > nowMs) return write;
    return isCacheRight ? undefined : { ...write, untilMs: nowMs + ANSWERED_WRITE_MS };
  };
  writes.uncertainCreate = reviewed(writes.uncertainCreate);
  writes.uncertainDelete = reviewed(writes.uncertainDelete);
}

function stageOf(attachment: Attachment | undefined): string | undefined {
  return attachment && attachment.metadata.uid + (isTerminating(attachment) ? ' terminating' : '');
}
