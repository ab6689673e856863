import { ApiError, isTerminating, type Lookup, type Reader } from '@kcm/core';
import { AttachmentView, type Attachment } from './views.js';

/** The longest that an apiserver works on a request. */
export const UNANSWERED_DOUBT_MS = 60_000;
/** After an error the apiserver does no more, but etcd may still commit what it was given. */
const ANSWERED_DOUBT_MS = 10_000;
const GATEWAY_TIMEOUT = 504;

/** A write that may yet take effect. */
export interface Doubt {
  readonly untilMs: number;
}

/** The writes to one attachment whose outcome is unknown. */
export interface Doubts {
  /** After another try, an attachment that appears need not be the one in doubt. */
  createDoubt?: Doubt & { readonly isRetried?: boolean };
  deleteDoubt?: Doubt & { readonly uid: string };
}

/** Until when a write that failed this way may take effect, given an earlier doubt of its kind. */
export function doubtAfter(error: unknown, nowMs: number, earlier: Doubt | undefined): Doubt {
  const isAnswered = error instanceof ApiError && error.code !== GATEWAY_TIMEOUT;
  const untilMs = nowMs + (isAnswered ? ANSWERED_DOUBT_MS : UNANSWERED_DOUBT_MS);
  return { untilMs: Math.max(untilMs, earlier?.untilMs ?? 0) };
}

/** When the first of them expires. */
export function expiryMs({ createDoubt, deleteDoubt }: Doubts): number {
  return Math.min(createDoubt?.untilMs ?? Infinity, deleteDoubt?.untilMs ?? Infinity);
}

/**
 * Ends the doubts that have expired, if the cache is right about their attachment. A write that
 * landed at the last moment may not be in the cache yet, and is then waited for some more.
 */
export async function reviewDoubts(
  doubts: Doubts,
  name: string,
  {
    reader,
    attachments,
    nowMs,
  }: { reader: Reader; attachments: Lookup<Attachment>; nowMs: number },
): Promise<void> {
  const live = await reader.get(AttachmentView, { name });
  const isCacheRight = stageOf(live) === stageOf(attachments.get({ name }));
  const reviewed = <D extends Doubt>(doubt: D | undefined): D | undefined => {
    if (!doubt || doubt.untilMs > nowMs) return doubt;
    return isCacheRight ? undefined : { ...doubt, untilMs: nowMs + ANSWERED_DOUBT_MS };
  };
  doubts.createDoubt = reviewed(doubts.createDoubt);
  doubts.deleteDoubt = reviewed(doubts.deleteDoubt);
}

function stageOf(attachment: Attachment | undefined): string | undefined {
  return attachment && attachment.metadata.uid + (isTerminating(attachment) ? ' terminating' : '');
}
