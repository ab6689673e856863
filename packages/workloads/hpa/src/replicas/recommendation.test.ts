import { expect, it } from '@jest/globals';
import { recommend } from './recommendation.js';

const asks = (replicas: number) => ({ replicas, label: `m${replicas}`, status: { type: 'Pods' } });
const fails = { reason: 'FailedGetObjectMetric', message: 'down', summary: 'down' };

it.each([
  ['the largest wins', [asks(2), asks(4), asks(3)], 4, 'ValidMetricFound'],
  ['a failure stops a fall', [asks(4), fails], undefined, 'FailedGetObjectMetric'],
  ['a failure does not stop a rise', [fails, asks(6)], 6, 'ValidMetricFound'],
  ['failures alone decide nothing', [fails], undefined, 'FailedGetObjectMetric'],
])('at 5 replicas %s', (_, results, replicas, reason) => {
  const { leading, verdict, statuses } = recommend(results, 5);
  expect([leading?.replicas, verdict.reason, statuses.length]).toEqual([
    replicas,
    reason,
    results.length,
  ]);
});
