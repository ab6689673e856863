import { expect, it } from '@jest/globals';
import { planFor } from './node-plan.js';
import { nodeState, NOW } from './objects.fixture.js';

const SURGE = { strategy: 'maxSurge' };
const BACKING_OFF = { backOffUntil: NOW + 500 };

it.each([
  ['', {}, 'create, limit'],
  ['new', {}, ''],
  ['old', {}, 'in turn'],
  ['old', { strategy: 'OnDelete' }, ''],
  ['new:fresh', {}, 'limit'],
  ['old:unready', {}, 'outdated old:unready, limit'],
  ['old:leaving', {}, 'limit'],
  ['old:failed:leaving', {}, 'create, limit'],
  ['new:failed', {}, 'failed new:failed, limit'],
  ['new:failed', BACKING_OFF, 'limit'],
  ['new:succeeded', {}, 'succeeded new:succeeded, limit'],
  ['new:1 new:2', {}, 'doubled new:2'],
  ['new:unbound new', {}, 'doubled new:unbound'],
  ['', { eligibility: 'unschedulable' }, ''],
  ['new', { eligibility: 'unschedulable' }, ''],
  ['new new:leaving', { eligibility: 'excluded' }, 'unwanted new'],
  ['new new:unbound', { eligibility: 'gone' }, 'unwanted new:unbound'],
  ['old', SURGE, 'in turn'],
  ['old:unready', SURGE, 'create'],
  ['old:leaving', SURGE, 'create'],
  ['old new:fresh', SURGE, 'limit'],
  ['old new', SURGE, 'outdated old, limit'],
  ['old:unready new:unready', SURGE, 'outdated old:unready'],
  ['old:1 old:2 new:unready', SURGE, 'doubled old:2, limit'],
  ['old new:failed', { ...SURGE, ...BACKING_OFF }, 'limit'],
  ['new:failed', { ...SURGE, ...BACKING_OFF }, ''],
  ['old', { ...SURGE, eligibility: 'unschedulable' }, 'outdated old'],
])('plans for a node with "%s" and %j', (words, more, expected) => {
  const {
    deletions = [],
    needsPod,
    outdated,
    usesLimit,
  } = planFor(nodeState(words.split(' ').filter(Boolean), more));
  const steps = deletions.map(({ reason, pod }) => `${reason} ${pod.metadata.name}`);
  expect(
    [...steps, needsPod && 'create', outdated && 'in turn', usesLimit && 'limit']
      .filter(Boolean)
      .join(', '),
  ).toBe(expected);
});

it('says when a pod becomes available or a back-off ends', () => {
  expect(planFor(nodeState(['new:fresh'])).recheckAt).toBe(NOW + 9000);
  expect(planFor(nodeState(['new:failed'], BACKING_OFF)).recheckAt).toBe(NOW + 500);
  expect(planFor(nodeState(['new'])).recheckAt).toBeUndefined();
});
