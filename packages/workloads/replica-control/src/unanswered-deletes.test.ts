import { expect, it } from '@jest/globals';
import { UnansweredDeletes } from './unanswered-deletes.js';

const [a, b, c] = ['a', 'b', 'c'].map((uid) => ({ metadata: { uid } }));

it.each([
  ['takes the place of the last choice', [a, b], [a, b, c], 1, [c, a]],
  ['is not chosen twice', [c, a], [a, b, c], 1, [c, a]],
  ['takes no place once it has gone', [a], [a, b], 1, [a]],
  ['takes no place once the delete cannot land', [a], [a, b, c], 60_000, [a]],
])('a pod whose delete got no answer %s', (_what, chosen, pods, nowMs, expected) => {
  const deletes = new UnansweredDeletes();
  deletes.add(c, 0);
  expect(deletes.preferredTo(chosen, pods, nowMs)).toEqual(expected);
});
