import { deepEqual, isRecord, keyOf } from '@kcm/core';
import type { Fields, Revision } from './api/store.js';

/** A write as one line: the object, and what changed in it as a merge patch. */
export function describe({ before, after, object }: Revision): string {
  const name = `${object.kind} ${keyOf(object.metadata)}`;
  if (!after) return `${name} is gone`;
  return `${name} ${before ? 'changes' : 'is made'} ${JSON.stringify(difference(before, after))}`;
}

function difference(before: unknown, after: unknown): unknown {
  if (!isRecord(before) || !isRecord(after)) return after ?? null;
  const changes: Fields = {};
  for (const field in { ...before, ...after }) {
    if (field === 'resourceVersion' || deepEqual(before[field], after[field])) continue;
    changes[field] = difference(before[field], after[field]);
  }
  return changes;
}
