import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { formatDuration, parseDuration } from './duration.js';

it.each([
  ['0', 0],
  ['-0', 0],
  ['15s', 15_000],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['.5s', 500],
  ['2.s', 2000],
  ['+1m0s', 60_000],
  ['-250ms', -250],
  ['1000µs', 1],
  ['1000us', 1],
  ['1s1s', 2000],
])('reads %s as %d ms', (text, ms) => {
  expect(parseDuration(text)).toBeCloseTo(ms, 9);
});

it.each(['', '5', '1d', 's', '1 s', '1s ', '1e3s', '--1s', '.s', '1m5', '9999999h'])(
  'refuses %j',
  (text) => {
    expect(() => parseDuration(text)).toThrow(RangeError);
  },
);

it('reads what it writes, to the second', () => {
  fc.assert(
    fc.property(fc.integer({ min: -1e9, max: 1e9 }), (ms) => {
      expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(
        Math.abs(ms) < 60_000 ? 1e-6 : 500,
      );
    }),
    { seed: 1 },
  );
});

it('answers any text with a number or a RangeError', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'019.+-hmsun ') }), (text) => {
      let outcome;
      try {
        outcome = Number.isFinite(parseDuration(text));
      } catch (error) {
        outcome = error instanceof RangeError;
      }
      return outcome;
    }),
    { seed: 1, numRuns: 2000 },
  );
});
