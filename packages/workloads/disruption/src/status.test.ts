import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { evictionOf } from './evictions.js';
import { SelectedPods } from './selected-pods.js';
import { statusOf } from './status.js';

const NOW = Date.parse('2030-01-01T00:10:00Z');
const pod = (name, { isReady = true, ...metadata } = {}) => ({
  metadata: { name, ...metadata },
  status: { conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }] },
});
const statusFor = (spec, pods, scale, disruptedPods = {}) =>
  statusOf(
    { metadata: { generation: 1 }, spec },
    { pods: new SelectedPods(pods), scale, disruptedPods, now: NOW },
  );

it.each([
  [{ minAvailable: 2 }, 0, [4, 2, 2]],
  [{ minAvailable: 9 }, 0, [4, 9, 0]],
  [{ minAvailable: '50%' }, 5, [5, 3, 1]],
  [{ minAvailable: '0%' }, 0, [0, 0, 0]],
  [{ maxUnavailable: 9 }, 4, [4, 0, 4]],
  [{ maxUnavailable: '1%' }, 4, [4, 3, 1]],
  [{ maxUnavailable: 0 }, 4, [4, 4, 0]],
  [{}, 0, [0, 0, 0]],
])('%j with four ready pods of a scale of %i', (spec, scale, expected) => {
  const status = statusFor(
    spec,
    ['a', 'b', 'c', 'constructor'].map((name) => pod(name)),
    scale,
  );
  expect([status.expectedPods, status.desiredHealthy, status.disruptionsAllowed]).toEqual(expected);
});

it('never allows so many evictions that fewer than the desired pods would stay', () => {
  const amount = fc.oneof(
    fc.nat(9),
    fc.nat(100).map((percent) => `${percent}%`),
  );
  const specs = fc.oneof(
    fc.record({ minAvailable: amount }),
    fc.record({ maxUnavailable: amount }),
  );
  const states = fc.array(fc.constantFrom('ready', 'unready', 'terminating', 'evicted'));
  fc.assert(
    fc.property(specs, states, fc.nat(12), (spec, all, scale) => {
      const pods = all.map((state, i) =>
        pod(`p${i}`, {
          isReady: state !== 'unready',
          deletionTimestamp: state === 'terminating' ? 'now' : undefined,
        }),
      );
      const evicted = Object.fromEntries(
        all.flatMap((state, i) => (state === 'evicted' ? [[`p${i}`, 'now']] : [])),
      );
      const { desiredHealthy, disruptionsAllowed } = statusFor(spec, pods, scale, evicted);
      const healthy = all.filter((state) => state === 'ready').length;
      expect(healthy - disruptionsAllowed).toBeGreaterThanOrEqual(
        Math.min(healthy, desiredHealthy),
      );
    }),
    { seed: 1 },
  );
});

it.each([
  ['is gone', undefined, '00:09:00', 'done'],
  ['is terminating', pod('a', { deletionTimestamp: 'now' }), '00:09:00', 'done'],
  ['is still there', pod('a'), '00:08:01', 'pending'],
  ['is still there after two minutes', pod('a'), '00:08:00', 'failed'],
])('judges the eviction of a pod that %s', (_what, found, time, state) => {
  expect(evictionOf(found, `2030-01-01T${time}Z`, NOW).state).toBe(state);
});
