import { expect, it } from '@jest/globals';
import { DAY_MS, hasTrackedUse, INVALID_SINCE, stepFor } from './retirement.js';

const moment = { now: Date.parse('2030-01-20T12:00:00Z'), periodMs: 10 * DAY_MS };
const LAST_USED = 'kubernetes.io/legacy-token-last-used';

it.each([
  [{}, 'invalidate'],
  [{ creationTimestamp: '2030-01-10T12:00:00Z' }, 'made within'],
  [{ deletionTimestamp: '2030-01-10T12:00:00Z' }, 'being deleted'],
  [{ labels: { [LAST_USED]: '2030-01-09' } }, 'invalidate'],
  [{ labels: { [LAST_USED]: '2030-01-10' } }, 'used on'],
  [{ labels: { [LAST_USED]: '2029-02-30' } }, 'not a date'],
  [{ labels: { [LAST_USED]: '' } }, 'not a date'],
  [{ labels: { [INVALID_SINCE]: '2030-01-09' } }, 'delete'],
  [{ labels: { [INVALID_SINCE]: '2030-01-10' } }, 'only since'],
  [{ labels: { [INVALID_SINCE]: '2020' } }, 'invalidate'],
  [{ labels: { [INVALID_SINCE]: '2020-01-01', [LAST_USED]: '2030-01-19' } }, 'used on'],
])('a token with %j: %s', (metadata, expected) => {
  const step = stepFor(
    { metadata: { creationTimestamp: '2019-01-01T00:00:00Z', ...metadata } },
    moment,
  );
  const isAction = ['invalidate', 'delete'].includes(expected);
  expect(step).toEqual(isAction ? expected : { keptBecause: expect.stringContaining(expected) });
});

it.each([
  ['2030-01-09', true],
  ['2030-01-10', false],
  ['2020', false],
  [undefined, false],
])('tracking since %s covers the period: %s', (since, expected) => {
  expect(hasTrackedUse(since, moment)).toBe(expected);
});
