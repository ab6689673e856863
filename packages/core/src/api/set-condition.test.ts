import { expect, it } from '@jest/globals';
import { removeCondition, setCondition } from './set-condition.js';

const ready = { type: 'Ready', status: 'True', reason: 'Up', message: 'm' };
const other = { type: 'Other', status: 'False' };
const stored = [{ ...ready, lastTransitionTime: 'then' }, other];

it.each([
  [ready, {}],
  [{ ...ready, observedGeneration: 0 }, { stamp: 'lastProbeTime' }],
  [{ ...other, reason: '' }, {}],
  [{ ...ready, message: 'new' }, { rewriteOn: 'reason' }],
])('returns the same list for %j with %j', (wanted, options) => {
  expect(setCondition(stored, wanted, 'now', options)).toBe(stored);
});

it.each([
  [{ message: 'new' }, {}, { lastTransitionTime: 'then' }],
  [{ observedGeneration: 2 }, {}, { lastTransitionTime: 'then' }],
  [{ status: 'False' }, {}, { lastTransitionTime: 'now' }],
  [
    {},
    { rewriteOn: 'always', stamp: 'lastUpdateTime' },
    { lastTransitionTime: 'then', lastUpdateTime: 'now' },
  ],
])('rewrites in place for %j with %j', (change, options, times) => {
  const wanted = { ...ready, ...change };
  expect(setCondition(stored, wanted, 'now', options)).toEqual([{ ...wanted, ...times }, other]);
});

it('puts a new condition last, and a changed one if asked', () => {
  expect(setCondition(undefined, other, 1500)).toEqual([
    { ...other, lastTransitionTime: '1970-01-01T00:00:01Z' },
  ]);
  const moved = setCondition(stored, { ...ready, reason: 'New' }, 0, { movesToEnd: true });
  expect(moved.map(({ type }) => type)).toEqual(['Other', 'Ready']);
});

it('removes a condition', () => {
  expect(removeCondition(stored, 'Ready')).toEqual([other]);
  expect(removeCondition(stored, 'Absent')).toBe(stored);
});
