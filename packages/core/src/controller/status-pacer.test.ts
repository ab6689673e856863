import { expect, it } from '@jest/globals';
import { StatusPacer, StatusTurns } from './status-pacer.js';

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

it('postpones a status again and again, but for no more than five seconds', () => {
  const pacer = new StatusPacer();
  const holdAfter = (startedAt, now) => (pacer.postpone(startedAt, now), pacer.holdMs(now));
  expect([
    holdAfter(0, 900),
    holdAfter(2000, 3000),
    holdAfter(4000, 4800),
    holdAfter(4900, 5000),
  ]).toEqual([500, 500, 200, 0]);
});

it('has objects that fall behind together take turns, for no more than five seconds', () => {
  const turns = new StatusTurns();
  const holds = Array.from({ length: 12 }, () => new StatusPacer().holdMs(0, turns));
  expect([holds[0], holds[1], holds[11]]).toEqual([500, 1000, 5000]);
  expect(new StatusPacer().holdMs(6000, turns)).toBe(500);
});
