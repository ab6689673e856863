import type { NodeState } from '../nodes/node-state.js';
import type { Status } from './plan.js';
import type { UncertainWrites } from './uncertain-writes.js';

/** What the API cannot tell us about a volume on a node. Times are monotonic. It lasts for a term. */
export interface Memo extends UncertainWrites {
  readonly nodeName: string;
  /** Kept because it is a hash. */
  attachmentName?: string;
  status?: Status;
  statusSinceMs?: number;
  /** For the metric of durations, which is written when the attachment may have gone. */
  isMigrated?: boolean;
  hasFailed?: boolean;
  isWanted?: boolean;
  isOccupied?: boolean;
  isHolder?: boolean;
  unwantedSinceMs?: number;
  /** What the node last reported, once it is deleted. */
  lastReport?: NodeState;
  /** The events last recorded, so that they are not repeated at every look. */
  lastEvents?: { readonly text: string; readonly atMs: number };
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
