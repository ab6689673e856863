import { expect, it } from '@jest/globals';
import { StatusPacer } from './status-pacer.js';

it('holds a status for half a second from its first change, however many follow', () => {
  const pacer = new StatusPacer();
  expect([1000, 1200, 1500, 9000].map((at) => pacer.holdMs(at))).toEqual([500, 300, 0, 0]);
});

it('starts afresh once the stored status is right', () => {
  const pacer = new StatusPacer();
  pacer.holdMs(0);
  pacer.caughtUp();
  expect(pacer.holdMs(2000)).toBe(500);
});
