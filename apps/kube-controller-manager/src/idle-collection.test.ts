import { expect, it } from '@jest/globals';
import { idleCollector } from './idle-collection.js';

const MIB = 2 ** 20;

/** The checks at which a heap that rests at 40 MiB is collected, given its size and the load at each. */
async function collections(...checks) {
  let [size, at] = [40 * MIB, 0];
  const collected = [];
  const check = idleCollector({
    size: () => size,
    async collect() {
      collected.push(at);
      size = 40 * MIB;
    },
  });
  for (const [sizeMiB, utilization] of checks) {
    size = sizeMiB * MIB;
    await check(utilization);
    at++;
  }
  return collected;
}

it.each([
  [
    'waits for the work to end',
    [
      [80, 0.5],
      [80, 0.01],
    ],
    [1],
  ],
  ['leaves a heap that has hardly grown', [[49, 0]], []],
  ['leaves a heap that would stop the event loop for long', [[300, 0]], []],
  ['collects at most once a minute', Array(14).fill([80, 0]), [0, 12]],
])('%s', async (_what, checks, expected) => {
  expect(await collections(...checks)).toEqual(expected);
});
