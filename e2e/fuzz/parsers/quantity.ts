import assert from 'node:assert/strict';
import { Quantity } from '@kcm/core';
import fc from 'fast-check';
import { mutated } from '../mutation.js';
import { bothAccept, outcomeOf, REFUSED, saying, target } from '../target.js';

const FACTORS = new Map<string, [bigint, number]>([
  ...[...'num kMGTPE'].map((letter, i) => [letter.trim(), [1n, 3 * i - 9]]),
  ...[...'KMGTPE'].map((letter, i) => [`${letter}i`, [2n ** BigInt(10 * i + 10), 0]]),
]);

/** The amount in billionths, found by moving the decimal point in the text. */
function nanosIn(text: string): bigint | typeof REFUSED {
  const [, sign, number, suffix] = /^([+-]?)(\d+\.?\d*|\.\d+)(.*)$/s.exec(text) ?? [];
  const factors = /^e[+-]?\d+$/i.test(suffix) ? [1n, Number(suffix.slice(1))] : FACTORS.get(suffix);
  if (!factors) return REFUSED;
  const [whole, fraction = ''] = number.split('.');
  const digits = String(BigInt(whole + fraction) * factors[0]);
  const point = Math.max(0, digits.length - fraction.length + factors[1] + 9);
  const size = BigInt(digits.padEnd(point, '0').slice(0, point));
  return (size + (/[1-9]/.test(digits.slice(point)) ? 1n : 0n)) * (sign === '-' ? -1n : 1n);
}

const valid = fc
  .tuple(
    fc.stringMatching(/^[+-]?(\d{1,20}(\.\d{0,12})?|\.\d{1,12})$/),
    fc.oneof(fc.constantFrom(...FACTORS.keys()), fc.stringMatching(/^[eE][+-]?\d{1,2}$/)),
  )
  .map((parts) => parts.join(''));

export const quantity = target(mutated(valid, [...'.eE+-09i', ...FACTORS.keys()]), (text) => {
  const parsed = outcomeOf(() => Quantity.parse(text), saying(/is not a quantity$|is too large$/));
  // Amounts of about a thousand digits may be refused, and the oracle could not write out all others.
  const isVast = text.length > 400 || Number(/e\+?(\d+)\s*$/i.exec(text)?.[1]) > 400;
  if (isVast && parsed === REFUSED) return;
  const expected = nanosIn(text.trim());
  if (!bothAccept(parsed, expected)) return;
  assert.equal(parsed.nanos, expected);
  assert.equal(nanosIn(parsed.toString()), expected);
});
