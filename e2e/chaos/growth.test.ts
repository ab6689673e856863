import { expect, it } from '@jest/globals';
import { growthIn } from './growth.js';

it('tells a leak from a warm-up and a spike', () => {
  const samples = Array.from({ length: 40 }, (_, at) => ({
    heapKiB: at < 8 ? 1000 : 16_000,
    sockets: at === 39 ? 50 : 10,
    timers: 60 + at,
    promises: 900,
  }));
  const growing = growthIn(samples).filter(({ isFlat }) => !isFlat);
  expect(growing).toEqual([{ measure: 'timers', early: 75, late: 95, isFlat: false }]);
});
