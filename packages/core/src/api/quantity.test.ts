import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Quantity } from './quantity.js';

it.each([
  ['1Gi', '1073741824'],
  ['1.5Gi', '1536Mi'],
  ['100m', '0.1'],
  ['1e3', '1k'],
  ['1E3', '1000'],
  ['1E', '1e18'],
  ['+.5', '500m'],
  ['5.', '5'],
  ['1e-3', '1000u'],
  ['0.1n', '1n'],
  ['-0.1n', '-1n'],
  ['1e-999999', '1n'],
  ['0', '-0Ki'],
  ['8Ei', '9223372036854775808'],
])('%s equals %s', (a, b) => {
  expect(Quantity.parse(a).nanos).toBe(Quantity.parse(b).nanos);
});

it('tells apart what a double cannot', () => {
  expect(Quantity.parse('9007199254740993').equals(Quantity.parse('9007199254740992'))).toBe(false);
});

it.each(['', '.', 'Gi', '1gi', '1K', '1 Gi', '1e', '1e1.5', '1Gi5', 'NaN', '0x10', '1e999999999'])(
  'refuses %j',
  (text) => {
    expect(() => Quantity.parse(text)).toThrow(RangeError);
  },
);

it.each([
  ['1500m', '1500m'],
  ['1.5', '1500m'],
  ['2000', '2k'],
  ['1024Mi', '1Gi'],
  ['0.5Ki', '512'],
  ['1.5Gi', '1536Mi'],
])('writes %s as %s', (text, canonical) => {
  expect(String(Quantity.parse(text))).toBe(canonical);
});

it('rounds thousandths away from zero', () => {
  expect(['1n', '-1n', '1001u', '2'].map((text) => Quantity.parse(text).millis)).toEqual([
    1n,
    -1n,
    2n,
    2000n,
  ]);
});

it('reads what it writes', () => {
  const suffix = fc.constantFrom('n', 'u', 'm', '', 'k', 'M', 'E', 'Ki', 'Gi', 'Ei', 'e5', 'e-4');
  fc.assert(
    fc.property(
      fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n }),
      fc.nat(999),
      suffix,
      (whole, fraction, unit) => {
        const quantity = Quantity.parse(`${whole}.${fraction}${unit}`);
        return Quantity.parse(String(quantity)).equals(quantity);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

it.each([
  ['1Gi', 'plus', '512Mi', '1536Mi'],
  ['0', 'plus', '1Gi', '1Gi'],
  ['1G', 'plus', '1Gi', '2073741824'],
  ['1e6', 'plus', '11M', '12e6'],
  ['9007199254740992', 'plus', '1n', '9007199254740992000000001n'],
  ['100m', 'minus', '1', '-900m'],
  ['1Gi', 'max', '1G', '1Gi'],
  ['1G', 'max', '1Gi', '1Gi'],
  ['1k', 'compare', '1Ki', '-1'],
  ['1k', 'compare', '1000', '0'],
])('%s %s %s is %s', (a, operation, b, result) => {
  expect(String(Quantity.parse(a)[operation](Quantity.parse(b)))).toBe(result);
});

it('multiplies by whole numbers only', () => {
  expect(String(Quantity.zero.plus(Quantity.parse('256Mi').times(4)))).toBe('1Gi');
  expect(() => Quantity.zero.times(0.5)).toThrow(RangeError);
});
