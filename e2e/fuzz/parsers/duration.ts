import assert from 'node:assert/strict';
import { formatDuration, parseDuration } from '@kcm/core';
import fc from 'fast-check';
import { mutated } from '../mutation.js';
import { bothAccept, outcomeOf, REFUSED, saying, target } from '../target.js';

const NANOS = new Map(
  Object.entries({ ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 }),
);
const FRACTION_DIGITS = 20;
const LONGEST_MS = 2 ** 63 / 1e6;

/** Go's grammar, in exact arithmetic. */
function millisIn(text: string): number | typeof REFUSED {
  const body = '+-'.includes(text[0]) ? text.slice(1) : text;
  if (body === '0') return 0;
  const parts = body.split(/([^\d.]+)/);
  if (parts.pop() !== '' || parts.length === 0) return REFUSED;
  let total = 0n;
  for (let i = 0; i < parts.length; i += 2) {
    const [whole, fraction = '', extra] = parts[i].split('.');
    const unit = NANOS.get(parts[i + 1]);
    if (!unit || extra !== undefined || whole + fraction === '') return REFUSED;
    const scaled = whole + fraction.slice(0, FRACTION_DIGITS).padEnd(FRACTION_DIGITS, '0');
    total += BigInt(scaled) * BigInt(unit);
  }
  return (Number(total) / 10 ** (FRACTION_DIGITS + 6)) * (text[0] === '-' ? -1 : 1);
}

const valid = fc.stringMatching(/^[+-]?((\d{1,5}(\.\d{0,9})?|\.\d{1,9})(ns|us|µs|ms|s|m|h)){1,4}$/);

export const duration = target(mutated(valid, [...'.+-09de', ...NANOS.keys()]), (text) => {
  const isOwn = saying(/is not a duration such as|is too long a duration$/);
  const [parsed, expected] = [outcomeOf(() => parseDuration(text), isOwn), millisIn(text)];
  const share = expected === REFUSED ? Infinity : Math.abs(expected) / LONGEST_MS;
  // At the very limit, rounding decides.
  if (Math.abs(share - 1) < 1e-12) return;
  if (!bothAccept(parsed, share > 1 ? REFUSED : expected)) return;
  const slack = 1e-6 + Math.abs(expected) * 1e-10;
  assert.ok(Math.abs(parsed - expected) <= slack, `${parsed} is not ${expected}`);
  assert.ok(Math.abs(millisIn(formatDuration(parsed)) - parsed) <= 501 + slack);
});
