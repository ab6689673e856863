import { expect, it } from '@jest/globals';
import { forEachSliced } from './time-slice.js';

it('lets the event loop turn between any two slices, however many visits run at once', async () => {
  let turn = 0;
  const count = () => {
    turn++;
    next = setImmediate(count);
  };
  let next = setImmediate(count);
  const turns = [];
  const useUpSlice = () => {
    turns.push(turn);
    for (const end = performance.now() + 11; performance.now() < end;);
  };
  await Promise.all([1, 2, 3].map(() => forEachSliced([1, 2, 3], useUpSlice)));
  clearImmediate(next);
  // Each begins at once.
  expect(turns).toEqual([0, 0, 0, 1, 2, 3, 4, 5, 6]);
});
