import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { validityOf } from './validity.js';

const MINUTE = 60_000;

it.each([
  [undefined, 1000, 995],
  [60, 1000, 10],
  [600, 1000, 10],
  [479 * 60, 1000, 479],
  [480 * 60, 1000, 475],
  [2000 * 60, 1000, 995],
  [600, 5, 5],
])('asked for %s seconds where %i minutes are allowed, it ends in %i', (seconds, longest, end) => {
  const limits = { now: 0, longestMs: longest * MINUTE, authorityExpiresAt: Infinity };
  expect(validityOf(seconds, limits)).toEqual({ notBefore: -5 * MINUTE, notAfter: end * MINUTE });
});

it('is valid now, and outlives neither its authority nor the limit', () => {
  const time = fc.integer({ min: 1000 });
  const property = fc.property(fc.nat(), time, time, (seconds, longestMs, authorityExpiresAt) => {
    const { notAfter } = validityOf(seconds, { now: 0, longestMs, authorityExpiresAt });
    return notAfter > 0 && notAfter <= Math.min(longestMs, authorityExpiresAt);
  });
  fc.assert(property, { seed: 1 });
});
