import { expect, it } from '@jest/globals';
import { ago, NOW, pod, replicaSet } from './objects.fixture.js';
import { isUrgent, nextAvailableInMs, statusOf } from './status.js';

const pods = [
  pod('unready', { metadata: { labels: {} } }),
  pod('new', { readyFor: 2 }),
  pod('nearly', { readyFor: 7 }),
  pod('just', { readyFor: 10 }),
];

it('counts pods, and wakes for the next to become available', () => {
  const set = replicaSet({ minReadySeconds: 10 }, { replicas: 0, unknown: 'kept' });
  expect(statusOf(set, { pods, now: NOW })).toEqual({
    observedGeneration: 2,
    replicas: 4,
    fullyLabeledReplicas: 3,
    readyReplicas: 3,
    availableReplicas: 1,
    unknown: 'kept',
  });
  expect(nextAvailableInMs(set, { pods, now: NOW })).toBe(3000);
});

it("without minReadySeconds, takes a ready pod as available though its node's clock is ahead", () => {
  const observation = { pods: [pod('ahead', { readyFor: -60 })], now: NOW };
  expect(statusOf(replicaSet(), observation).availableReplicas).toBe(1);
  expect(nextAvailableInMs(replicaSet(), observation)).toBeUndefined();
});

it('sets a ReplicaFailure once, and removes only that', () => {
  const other = { type: 'Other', status: 'True' };
  const next = (status, failure, now = NOW) =>
    statusOf(replicaSet({}, status), { pods: [], failure, now });
  const failure = { reason: 'FailedCreate', message: 'quota' };
  const failed = next({ conditions: [other] }, failure);
  expect(failed.conditions).toEqual([
    other,
    { type: 'ReplicaFailure', status: 'True', lastTransitionTime: ago(0), ...failure },
  ]);
  expect(next(failed, { ...failure, message: 'again' }, NOW + 5000)).toEqual(failed);
  expect(next(failed).conditions).toEqual([other]);
});

const counts = (replicas, readyReplicas, availableReplicas = readyReplicas) => ({
  replicas,
  readyReplicas,
  availableReplicas,
});

it.each([
  ['new pods that are not ready', counts(0, 0), counts(3, 0), false],
  ['some of them getting ready', counts(3, 0), counts(3, 2), false],
  ['the last getting ready', counts(3, 2, 0), counts(3, 3, 0), true],
  ['some getting available', counts(3, 3, 0), counts(3, 3, 1), false],
  ['the last getting available', counts(3, 3, 2), counts(3, 3), true],
  ['a pod that is no longer ready', counts(3, 2, 0), counts(3, 1, 0), true],
  ['a pod that is no longer available', counts(3, 2, 2), counts(3, 2, 1), true],
  ['a failure', counts(0, 0), { ...counts(0, 0), conditions: [{}] }, true],
])('judges the urgency of %s', (_what, stored, next, expected) => {
  expect(isUrgent(replicaSet({}, stored), next)).toBe(expected);
});
