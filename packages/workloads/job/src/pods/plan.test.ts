import { expect, it } from '@jest/globals';
import { timestamp } from '@kcm/core';
import { tallyOf } from '../counting/tally.js';
import { indexedJob, job, NOW, pod } from '../objects.fixture.js';
import { FailureStreak } from './back-off.js';
import { planFor } from './plan.js';
import { FAILURE_COUNT, openByJob } from './views.js';

function plan(subject, pods, more) {
  const streak = new FailureStreak();
  streak.observe(subject, pods, NOW);
  return planFor(subject, tallyOf(subject, pods), { streak, now: NOW, ...more });
}
const deleted = (...args) => plan(...args).delete.map(({ metadata }) => metadata.name);
const failures = (count, agoMs = 0) =>
  Array.from({ length: count }, (_, i) => pod(`failed-${i}`, 'Failed', { agoMs }));

it.each([
  [1, 10],
  [3, 40],
  [7, 600],
  [2000, 600],
])('waits after %d failures for %d s', (count, seconds) => {
  expect(plan(job(), failures(count)).retryAt).toBe(NOW + seconds * 1000);
});

it('forgets the failures before a success, and sees each pod once', () => {
  const streak = new FailureStreak();
  const pods = [
    pod('late', 'Failed'),
    pod('good', 'Succeeded', { agoMs: 1000 }),
    ...failures(3, 2000),
  ];
  for (const shown of [pods, pods, []]) streak.observe(job(), shown, NOW);
  expect(streak.length).toBe(1);
});

it('holds back only the index that failed, and says so', () => {
  const last = pod('a', 'Failed', { index: 1, annotations: { [FAILURE_COUNT]: '1' } });
  expect(plan(indexedJob(9, { parallelism: 3, backoffLimitPerIndex: 5 }), [last])).toEqual({
    create: [0, 2],
    retryAt: NOW + 20_000,
    waits: ['Index 1 is backing off after 2 failures in a row, and gets its next pod in 20s.'],
  });
});

it('leaves a place for a pod that it may yet adopt', () => {
  expect(
    plan(indexedJob(3), [], { undecided: [pod('a', 'Running', { index: 1 })] }).create,
  ).toEqual([0, 2]);
});

it('makes at most 500 pods at a time', () => {
  expect(plan(job({ completions: 2 ** 31 - 1, parallelism: 2 ** 31 - 1 }), []).create).toHaveLength(
    500,
  );
});

it('deletes the pods that have done least', () => {
  const spec = { nodeName: 'node' };
  const pods = [
    pod('old', 'Running', { spec, agoMs: 5000 }),
    pod('unbound', 'Pending'),
    pod('new', 'Running', { spec }),
    pod('pending', 'Pending', { spec }),
  ];
  expect(deleted(job(), pods)).toEqual(['unbound', 'pending', 'new']);
});

it('deletes the pod that it has begun to remove, though another has done less', () => {
  const begun = pod('begun', 'Running', {
    spec: { nodeName: 'node' },
    metadata: { finalizers: [] },
  });
  expect(deleted(job(), [pod('unbound', 'Pending'), begun])).toEqual(['begun']);
});

it('deletes pods without a valid index, and then the pod of an index that is done', () => {
  const pods = [0, 1, 2, 'x'].map((index) => pod(`${index}`, 'Running', { index }));
  expect(deleted(indexedJob(2, {}, { completedIndexes: '0' }), pods)).toEqual(['2', 'x', '0']);
});

it('does not look again at a pod that has been counted', () => {
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', uid: 'job', controller: true }];
  expect(openByJob(pod('a', 'Succeeded', { metadata: { ownerReferences } }))).toEqual(['job']);
  expect(
    openByJob(pod('a', 'Succeeded', { metadata: { ownerReferences, finalizers: [] } })),
  ).toEqual([]);
});

it('dates a failure by the pod when a container was lost without a finishing time', () => {
  const lost = pod('lost', 'Failed', { agoMs: 3_600_000 });
  lost.failure.containerStatuses.push({ name: 'main', state: { terminated: { exitCode: 137 } } });
  lost.status.conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(NOW) }];
  expect(plan(job(), [lost]).retryAt).toBe(NOW + 10_000);
});
