import { expect, it } from '@jest/globals';
import { itemsIn, podValuesIn, usageIn, valueOf } from './answers.js';

const item = (name: string, ...usages: object[]) => ({
  metadata: { name },
  timestamp: '1970-01-01T00:01:00Z',
  window: '15.5s',
  containers: usages.map((usage, i) => ({ name: `c${i}`, usage })),
});

it.each([
  ['1500m', 1500n],
  ['1.5', 1500n],
  [1.5, 1500n],
  ['15e-1', 1500n],
  ['1500000001n', 1501n],
  ['1.5Ki', 1_536_000n],
  ['-2', -2000n],
  ['9007199254740993', 9007199254740993000n],
])('reads %p exactly', (value, millis) => {
  expect(valueOf({ value })).toBe(millis);
});

it('takes a quantity that is too large to work out for the largest reading', () => {
  const most = valueOf({ value: '1e150' });
  for (const value of ['1e999999999', '9'.repeat(2000), `${'9'.repeat(2000)}Ki`, Infinity])
    expect(valueOf({ value })).toBe(most);
  expect(valueOf({ value: '-1e9999' })).toBe(-most);
});

it.each([undefined, null, 'NaN', '+Inf', 'Infinity', {}])(
  'takes %p for a failure and not for zero',
  (value) => {
    expect(() => valueOf({ value })).toThrow('is not a quantity');
  },
);

it.each(['text', { items: 3 }, { items: [null] }])('refuses the answer %p', (answer) => {
  expect(() => itemsIn(answer)).toThrow('not a list of metrics');
});

it('has a reading for a pod only if each container in question has', () => {
  const items = [
    item('whole', { cpu: '1' }, { cpu: '2' }),
    item('part', { cpu: '1' }, {}),
    item('empty'),
  ];
  expect([...usageIn(items, 'cpu')]).toEqual([['whole', { millis: 3000n, since: 44_500 }]]);
  expect([...usageIn(items, 'cpu', 'c0').keys()]).toEqual(['whole', 'part']);
});

it('counts the last of duplicate readings, once', () => {
  expect(usageIn([item('a', { cpu: '1' }), item('a', { cpu: '2' })], 'cpu').get('a')!.millis).toBe(
    2000n,
  );
  const values = ['1', '2'].map((value) => ({ describedObject: { name: 'a' }, value }));
  expect([...podValuesIn(values)]).toEqual([['a', { millis: 2000n }]]);
});
