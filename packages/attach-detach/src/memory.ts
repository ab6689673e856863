import { ApiError } from '@kcm/core';
import type { NodeState } from './node-state.js';
import type { Status } from './plan.js';

/** The longest that an apiserver works on a request. */
const UNANSWERED_DOUBT_MS = 60_000;
/** After an error the apiserver does no more, but etcd may still commit what it was given. */
const ANSWERED_DOUBT_MS = 10_000;
const GATEWAY_TIMEOUT = 504;

/** A write that may yet take effect. */
export interface Doubt {
  readonly untilMs: number;
}

/** What the API cannot tell us about a volume on a node. Times are monotonic. It lasts for a term. */
export interface Memo {
  readonly nodeName: string;
  /** Kept because it is a hash. */
  attachmentName?: string;
  status?: Status;
  statusSinceMs?: number;
  isWanted?: boolean;
  isOccupied?: boolean;
  isHolder?: boolean;
  unwantedSinceMs?: number;
  /** What the node last reported, once it is deleted. */
  lastReport?: NodeState;
  /** After another try, an attachment that appears need not be the one in doubt. */
  createDoubt?: Doubt & { readonly isRetried?: boolean };
  deleteDoubt?: Doubt & { readonly uid: string };
  /** The events last recorded, so that they are not repeated at every look. */
  told?: { readonly text: string; readonly atMs: number };
}

/** Until when a write that failed this way may take effect, given an earlier doubt of its kind. */
export function doubtAfter(error: unknown, nowMs: number, earlier: Doubt | undefined): Doubt {
  const isAnswered = error instanceof ApiError && error.code !== GATEWAY_TIMEOUT;
  const untilMs = nowMs + (isAnswered ? ANSWERED_DOUBT_MS : UNANSWERED_DOUBT_MS);
  return { untilMs: Math.max(untilMs, earlier?.untilMs ?? 0) };
}

/** The memos of each volume, one for every node that wants or has it. */
export type Memory = Map<string, readonly Memo[]>;

export function memoOf(memory: Memory, volumeName: string, nodeName: string): Memo {
  const memos = memory.get(volumeName) ?? [];
  const known = memos.find((memo) => memo.nodeName === nodeName);
  if (known) return known;
  const memo = { nodeName };
  memory.set(volumeName, [...memos, memo]);
  return memo;
}
