import { expect, it } from '@jest/globals';
import { firstSlice, forEachSliced } from './time-slice.js';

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

it('has a long visit make way early, and work that begins meanwhile take its turn', async () => {
  let visited = 0;
  const visiting = forEachSliced(Array(2000).keys(), () => visited++);
  expect(visited).toBeLessThanOrEqual(1000);
  expect(firstSlice().spent).toBe(true);
  await visiting;
  expect(visited).toBe(2000);
});
