import { expect, it } from '@jest/globals';
import { conditionOf, timestamp } from '@kcm/core';
import { MAX_INT32 } from './bounds.js';
import { deployment, family, set } from './objects.fixture.js';
import { progressing } from './progress.js';
import { found, isUrgent, statusOf } from './status.js';

const START = Date.parse('2030-01-01T00:00:00Z');
const HALF = [set('a', 8), set('new', 5, 0)];
const FURTHER = [set('a', 8), set('new', 5, 1)];
const DONE = [set('a', 0), set('new', 10)];

/** The status after each of some moments: `[seconds, ReplicaSets, spec, circumstances]`. */
function after(...moments) {
  return moments.reduce((status, [seconds, sets, spec = {}, more]) => {
    const circumstances = { now: START + seconds * 1000, isRollingOut: !spec.paused, ...more };
    return statusOf(deployment({ ...spec, status }), family(...sets), circumstances);
  }, undefined);
}
const progressIn = (status) => conditionOf({ status }, 'Progressing');
const paused = { paused: true };

it('adds up the ReplicaSets', () => {
  expect(after([0, FURTHER])).toMatchObject({
    observedGeneration: 2,
    replicas: 13,
    updatedReplicas: 5,
    readyReplicas: 9,
    availableReplicas: 9,
    unavailableReplicas: 4,
  });
});

it('keeps unavailableReplicas within 32 bits', () => {
  const huge = (name) => set(name, MAX_INT32, 0, { status: { replicas: 0 } });
  expect(after([0, [huge('a'), huge('new')]]).unavailableReplicas).toBe(MAX_INT32);
});

it('does not change while nothing else does', () => {
  expect(after([0, HALF], [500, HALF])).toEqual(after([0, HALF]));
});

it.each([
  [
    'is not early with a timeout',
    [
      [0, HALF],
      [600.9, HALF],
    ],
    'ReplicaSetUpdated',
  ],
  [
    'times out',
    [
      [0, HALF],
      [601, HALF],
    ],
    'ProgressDeadlineExceeded',
  ],
  [
    'counts from the last progress',
    [
      [0, HALF],
      [500, FURTHER],
      [1000, FURTHER],
    ],
    'ReplicaSetUpdated',
  ],
  [
    'recovers from a timeout',
    [
      [0, HALF],
      [601, HALF],
      [700, FURTHER],
    ],
    'ReplicaSetUpdated',
  ],
  [
    'completes',
    [
      [0, HALF],
      [9, DONE],
    ],
    'NewReplicaSetAvailable',
  ],
  [
    'never times out after that',
    [
      [0, DONE],
      [9, [set('new', 10, 2)]],
      [9999, [set('new', 10, 2)]],
    ],
    'NewReplicaSetAvailable',
  ],
  [
    'does not time out in a pause',
    [
      [0, HALF],
      [1, HALF, paused],
      [9999, HALF, paused],
    ],
    'DeploymentPaused',
  ],
  [
    'counts from the resume',
    [
      [0, HALF],
      [1, HALF, paused],
      [9999, HALF],
    ],
    'DeploymentResumed',
  ],
  [
    'keeps a timeout through a pause',
    [
      [0, HALF],
      [601, HALF],
      [602, HALF, paused],
    ],
    'ProgressDeadlineExceeded',
  ],
  [
    'forgets a timeout on an undo',
    [
      [0, HALF],
      [601, HALF],
      [602, HALF, {}, { beginning: found(HALF[1]) }],
    ],
    'FoundNewReplicaSet',
  ],
  ['says that it found a ReplicaSet', [[0, [set('new', 0)]]], 'FoundNewReplicaSet'],
  [
    'drops the condition with the deadline',
    [
      [0, HALF],
      [1, HALF, { progressDeadlineSeconds: MAX_INT32 }],
    ],
    undefined,
  ],
])('%s', (_what, moments, reason) => {
  expect(progressIn(after(...moments))?.reason).toBe(reason);
});

it('restarts the deadline for each new ReplicaSet, and keeps the time of the transition', () => {
  const created = (name) => ({ beginning: progressing('NewReplicaSetCreated', name) });
  const empty = [set('new', 0)];
  expect(
    progressIn(after([0, empty, {}, created('one')], [50, empty, {}, created('two')])),
  ).toMatchObject({
    message: 'two',
    lastTransitionTime: timestamp(START),
    lastUpdateTime: timestamp(START + 50_000),
  });
});

it("prefers the current ReplicaSet's failure", () => {
  const failing = (name, reason) =>
    set(name, 1, 0, {
      status: { conditions: [{ type: 'ReplicaFailure', status: 'True', reason }] },
    });
  const reasonFor = (...sets) => conditionOf({ status: after([0, sets]) }, 'ReplicaFailure').reason;
  expect(reasonFor(failing('a', 'FailedDelete'), failing('new', 'FailedCreate'))).toBe(
    'FailedCreate',
  );
  expect(reasonFor(failing('a', 'FailedDelete'), set('new', 1))).toBe('FailedDelete');
});

it('adds up terminating pods only when asked, and when every ReplicaSet counts them', () => {
  const counted = set('a', 1, 1, { status: { terminatingReplicas: 2 } });
  const count = (sets, reportsTerminating) =>
    after([0, sets, {}, { reportsTerminating }]).terminatingReplicas;
  expect([
    count([counted], true),
    count([counted], false),
    count([counted, set('b', 1)], true),
  ]).toEqual([2, undefined, undefined]);
});

it.each([
  ['progress', HALF, FURTHER, false],
  ['the end', HALF, DONE, true],
  [
    'an end that a ReplicaSet has yet to confirm',
    HALF,
    [set('a', 0, 0, { metadata: { generation: 2 } }), DONE[1]],
    false,
  ],
  ['a loss after the end', DONE, [set('new', 10, 9)], true],
  ['a loss of minimum availability', HALF, [set('a', 8, 7), HALF[1]], true],
])('judges the urgency of %s', (_what, before, sets, expected) => {
  const stored = deployment({ status: after([0, before]) });
  expect(isUrgent(stored, family(...sets), after([0, before], [1, sets]))).toBe(expected);
});

it('acknowledges a new spec at once', () => {
  const status = after([0, HALF]);
  const stored = deployment({ status: { ...status, observedGeneration: 1 } });
  expect(isUrgent(stored, family(...HALF), status)).toBe(true);
});

it('looks at each stored condition once to tell whether a status is urgent', () => {
  let looks = 0;
  const conditions = Array.from({ length: 100 }, (_, i) => ({ type: `C${i}`, status: 'True' }));
  const counted = conditions.map(({ type, status }) =>
    Object.defineProperty({ status }, 'type', { get: () => (looks++, type) }),
  );
  const stored = deployment({ status: { conditions: counted } });
  expect(isUrgent(stored, family(...HALF), { conditions })).toBe(false);
  expect(looks).toBe(100);
});
