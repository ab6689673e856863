import assert from 'node:assert/strict';
import { DecodeError, UnreadableObject } from '../../../packages/core/src/codec/codec.js';
import { decodeInPieces } from '../../../packages/core/src/codec/pieces.fixture.js';
import { outcomeOf } from '../target.js';

export { cuts } from '../../../packages/core/src/codec/pieces.fixture.js';

export const UNREADABLE = 'unreadable';

/** A codec reports whatever was thrown inside one object as that object's problem, so look at that too. */
function comparable(object: unknown): unknown {
  if (!(object instanceof UnreadableObject)) return object;
  assert.match(object.problem, /^the server sent /);
  return UNREADABLE;
}

/** What a codec makes of a body that arrives in pieces of these sizes, and then the rest. */
export function decoded(codec, form: 'object' | 'list' | 'watch', bytes: Buffer, sizes: number[]) {
  return outcomeOf(
    () => {
      if (form === 'object') return comparable(codec.object(bytes));
      const { items, end } = decodeInPieces(codec[form](), bytes, sizes);
      if (form === 'list') return { items: items.map(comparable), metadata: end };
      return items.map(({ type, object }) => ({ type, object: comparable(object) }));
    },
    (error) => error instanceof DecodeError,
  );
}
