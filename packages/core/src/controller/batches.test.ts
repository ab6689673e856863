import { setImmediate } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { inParallel, slowStart } from './batches.js';

it.each([
  [0, 1],
  [1, 3],
  [3, 7],
  [10, 15],
])('with room for %d, tries %d of a huge number', async (room, tries) => {
  let calls = 0;
  const work = () => (++calls > room ? Promise.reject(new Error('full')) : Promise.resolve());
  await expect(slowStart(2 ** 31 - 1, work)).rejects.toThrow('full');
  expect(calls).toBe(tries);
});

it('makes exactly as many as asked', async () => {
  let calls = 0;
  await slowStart(12, () => Promise.resolve(calls++));
  expect(calls).toBe(12);
});

it('lets the whole batch end before it reports the first failure', async () => {
  const ended = [];
  const work = async (item) => {
    if (item !== 'slow') throw new Error(item);
    await setImmediate();
    ended.push(item);
  };
  await expect(inParallel(['first', 'slow', 'second'], work)).rejects.toThrow('first');
  expect(ended).toEqual(['slow']);
});
