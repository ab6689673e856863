import { expect, it } from '@jest/globals';
import { timestamp } from '@kcm/core';
import { EarlyFailures } from './early-failures.js';
import { ago, NOW, pod } from './objects.fixture.js';

function fail(failures, now = NOW) {
  const metadata = { creationTimestamp: timestamp(now) };
  failures.observe(pod('p', { phase: 'Failed', metadata }), pod('p', { phase: 'Pending' }), now);
}

/** One failure has been replaced already, so the next that counts must wait. */
function afterOneFailure() {
  const failures = new EarlyFailures();
  fail(failures);
  expect(failures.hold('set', 1, NOW)).toBeUndefined();
  return failures;
}

it('replaces a lone failure at once, and then waits longer each time up to 30 s', () => {
  const failures = new EarlyFailures();
  let now = NOW;
  const waits = Array.from({ length: 11 }, () => {
    fail(failures, now);
    const waitMs = failures.hold('set', 1, now)?.leftMs ?? 0;
    expect(failures.hold('set', 1, (now += waitMs))).toBeUndefined();
    return waitMs;
  });
  expect(waits).toEqual([0, 250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000, 30_000]);
});

it('holds back only the failed pods of that ReplicaSet, and announces a wait once', () => {
  const failures = afterOneFailure();
  fail(failures);
  fail(failures);
  expect(failures.hold('set', 10, NOW)).toMatchObject({ count: 2, isNews: true });
  expect(failures.hold('set', 10, NOW)).toMatchObject({ count: 2, isNews: false });
  expect(failures.hold('other', 10, NOW)).toBeUndefined();
});

it('does not delay a scale-up that follows a scale-down', () => {
  const failures = afterOneFailure();
  fail(failures);
  failures.hold('set', 0, NOW);
  expect(failures.hold('set', 1, NOW)).toBeUndefined();
});

it('is reset by a pod that becomes ready, but not by one that stays so', () => {
  const failures = afterOneFailure();
  fail(failures);
  failures.observe(pod('q', { readyFor: 1 }), pod('q', { readyFor: 1 }), NOW);
  expect(failures.hold('set', 1, NOW)).toBeDefined();
  failures.observe(pod('r', { readyFor: 0 }), pod('r'), NOW);
  expect(failures.hold('set', 1, NOW)).toBeUndefined();
});

it('takes a failure after five quiet minutes as a lone one', () => {
  const failures = afterOneFailure();
  fail(failures, NOW + 300_000);
  expect(failures.hold('set', 1, NOW + 300_000)).toBeUndefined();
});

it.each([
  ['was ready', [{ readyFor: 1 }, { phase: 'Failed' }], false],
  ['was ready some time before', [{ readyFor: 1 }, {}, {}, { phase: 'Failed' }], false],
  ['is old', [{ age: 61 }, { age: 61, phase: 'Failed' }], false],
  ['was deleted', [{}, { phase: 'Failed', metadata: { deletionTimestamp: ago(0) } }], false],
  ['had failed already', [{ phase: 'Failed' }, { phase: 'Failed' }], false],
  ['ran and was never ready', [{}, { phase: 'Failed' }], true],
  ['is first seen failed', [undefined, { phase: 'Failed' }], true],
])('decides whether to wait for a pod that %s', (_what, states, waits) => {
  const failures = afterOneFailure();
  const versions = states.map((state) => state && pod('q', state));
  versions.slice(1).forEach((version, i) => failures.observe(version, versions[i], NOW));
  expect(failures.hold('set', 1, NOW) !== undefined).toBe(waits);
});
