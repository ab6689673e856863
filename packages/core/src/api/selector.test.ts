import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { formatSelector, parseSelector } from './selector-text.js';
import { matchesSelector } from './selector.js';

it.each([
  ['', {}, true],
  ['a=1', { a: '1' }, true],
  ['a == 1 , b', { a: '1' }, false],
  ['a=', { a: '' }, true],
  ['a=', {}, false],
  ['a!=1', {}, true],
  ['a in (1, 2),b notin (3)', { a: '2' }, true],
  ['a in (1),a in (2)', { a: '2' }, false],
  ['!x.io/a', { 'x.io/a': '' }, false],
  ['a>5', { a: '10' }, true],
  ['a<5', { a: 'x' }, false],
  ['constructor', {}, false],
  ['!constructor', {}, true],
  ['constructor=x', { constructor: 'x' }, true],
])('%j on %j is %s', (text, labels, matches) => {
  expect(matchesSelector(parseSelector(text), labels)).toBe(matches);
});

it('matches nothing when there is no selector', () => {
  expect(matchesSelector(undefined, {})).toBe(false);
});

it.each([
  'a=b=c',
  ',',
  'a,',
  'a in 1',
  'a in (1',
  '=1',
  'a b',
  'A.io/x',
  'a>x',
  `a=${'x'.repeat(64)}`,
])('refuses %j', (text) => {
  expect(() => parseSelector(text)).toThrow(RangeError);
});

it('refuses to write a value that would change the meaning', () => {
  expect(() => formatSelector({ matchLabels: { a: '1,b=2' } })).toThrow(
    '"1,b=2" is not a label value',
  );
});

it('means the same after being written and read', () => {
  const key = fc.constantFrom('a', 'in', 'x.io/b', 'constructor');
  const value = fc.constantFrom('', '1', 'in', 'x_y');
  const labels = fc.dictionary(key, value);
  const term = fc.oneof(
    fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(value, { minLength: 1, maxLength: 3 }),
    }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const selector = fc.record({
    matchLabels: fc.dictionary(key, value, { maxKeys: 1 }),
    matchExpressions: fc.array(term, { maxLength: 2 }),
  });
  fc.assert(
    fc.property(
      selector,
      labels,
      (one, given) =>
        matchesSelector(parseSelector(formatSelector(one)), given) === matchesSelector(one, given),
    ),
    { seed: 1, numRuns: 2000 },
  );
});

it('refuses to compare with a number beyond 64 bits', () => {
  expect(matchesSelector(parseSelector('a<9223372036854775807'), { a: '1' })).toBe(true);
  expect(() => parseSelector('a<9223372036854775808')).toThrow('cannot take');
});
