import { expect, it } from '@jest/globals';
import { timestamp } from '@kcm/core';
import { indexedJob, job, NOW, pod } from '../objects.fixture.js';
import { tallyOf } from './tally.js';
import { verdictOn } from './verdict.js';

const startTime = timestamp(NOW - 60_000);
const policy = (...rules) => ({ backoffLimit: 0, podFailurePolicy: { rules } });
const on = (action, operator, values, containerName) => ({
  action,
  onExitCodes: { operator, values, containerName },
});
const success = (rule, completedIndexes) =>
  indexedJob(9, { successPolicy: { rules: [rule] } }, { completedIndexes });
const failed = [pod('a', 'Failed')];

it.each([
  ['failures at the limit', job({}, { failed: 5 }), failed, undefined],
  ['failures past the limit', job({}, { failed: 6 }), failed, 'BackoffLimitExceeded'],
  [
    'a recorded failure, once',
    job({ backoffLimit: 1 }, { uncountedTerminatedPods: { failed: ['a'] } }),
    failed,
    undefined,
  ],
  ['an ignored failure', job(policy(on('Ignore', 'In', [1]))), failed, undefined],
  [
    'an unknown action',
    job(policy(on('Later', 'In', [1]), on('FailJob', 'In', [1]))),
    failed,
    'PodFailurePolicy',
  ],
  ['an unknown operator', job(policy(on('Ignore', 'Near', [1]))), failed, 'BackoffLimitExceeded'],
  [
    'a rule for another container',
    job(policy(on('Ignore', 'In', [1], 'side'))),
    failed,
    'BackoffLimitExceeded',
  ],
  [
    'exit code 0 under NotIn',
    job(policy(on('Ignore', 'NotIn', [1]))),
    [pod('a', 'Failed', { exitCode: 0 })],
    'BackoffLimitExceeded',
  ],
  [
    'a deadline that has come',
    job({ activeDeadlineSeconds: 60 }, { startTime }),
    [],
    'DeadlineExceeded',
  ],
  ['a deadline to come', job({ activeDeadlineSeconds: 61 }, { startTime }), [], undefined],
  [
    'the largest deadline',
    job({ activeDeadlineSeconds: 2n ** 63n - 1n }, { startTime }),
    [],
    undefined,
  ],
  [
    'a deadline while suspended',
    job({ activeDeadlineSeconds: 1, suspend: true }, { startTime }),
    [],
    undefined,
  ],
  [
    'a stored success past the deadline',
    job(
      { activeDeadlineSeconds: 1 },
      { startTime, conditions: [{ type: 'SuccessCriteriaMet', status: 'True', reason: 'Stored' }] },
    ),
    [],
    'Stored',
  ],
  [
    'one index that succeeded twice',
    indexedJob(2),
    ['a', 'b'].map((name) => pod(name, 'Succeeded', { index: 0 })),
    undefined,
  ],
  [
    'a success for an index that has failed',
    indexedJob(1, { backoffLimitPerIndex: 0 }, { failedIndexes: '0' }),
    [pod('a', 'Succeeded', { index: 0 })],
    'FailedIndexes',
  ],
  [
    'too few of the named indexes',
    success({ succeededIndexes: '1-4', succeededCount: 3 }, '1,3,5'),
    [],
    undefined,
  ],
  ['all of the named indexes', success({ succeededIndexes: '1,3' }, '1,3,5'), [], 'SuccessPolicy'],
  ['enough indexes', success({ succeededCount: 3 }, '1,3,5'), [], 'SuccessPolicy'],
])('judges %s', (_name, subject, pods, reason) => {
  expect(verdictOn(subject, tallyOf(subject, pods), NOW)?.reason).toBe(reason);
});
