import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { IndexSet } from './index-set.js';

it.each([
  ['', 9, ''],
  ['1,3,4,5,7', 9, '1,3-5,7'],
  ['0-1', 9, '0,1'],
  ['0-8,20', 4, '0-3'],
  ['5,x,2-1,-3,1', 9, '1,5'],
  ['0-2147483646', 2 ** 31 - 1, '0-2147483646'],
])('reads %j of %d completions as %j', (text, completions, expected) => {
  expect(IndexSet.parse(text, completions).toString()).toBe(expected);
});

it('agrees with a plain set', () => {
  const indexes = fc.uniqueArray(fc.nat(29), { maxLength: 30 });
  const all = [...Array(30).keys()];
  fc.assert(
    fc.property(indexes, indexes, fc.nat(30), (a, b, count) => {
      const set = IndexSet.parse(IndexSet.EMPTY.with(a).toString(), 30);
      expect(set.size).toBe(a.length);
      expect(all.map((i) => set.has(i))).toEqual(all.map((i) => a.includes(i)));
      expect(set.firstMissing(count, 25)).toEqual(
        all.filter((i) => i < 25 && !a.includes(i)).slice(0, count),
      );
      expect(set.countInCommon(IndexSet.EMPTY.with(b))).toBe(a.filter((i) => b.includes(i)).length);
    }),
    { seed: 15 },
  );
});
