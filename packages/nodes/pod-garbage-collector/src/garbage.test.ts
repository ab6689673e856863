import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { byReason, isCollected, isOutOfService, surplus } from './garbage.js';

const TAINT = { key: 'node.kubernetes.io/out-of-service' };
const deleted = { deletionTimestamp: '2020-01-01T00:00:00Z' };

it.each([
  [{ metadata: {}, status: { phase: 'Pending' } }, []],
  [{ metadata: {}, status: { phase: 'Unknown' } }, []],
  [{ metadata: deleted, spec: { nodeName: 'a' }, status: { phase: 'Running' } }, []],
  [{ metadata: deleted, status: { phase: 'Pending' } }, ['unscheduled']],
  [{ metadata: {}, status: { phase: 'Succeeded' } }, ['terminated']],
])('files %j under %j', (pod, reasons) => {
  expect(byReason(pod)).toEqual(reasons);
});

it.each([
  [[TAINT], 'False', true],
  [[TAINT], undefined, true],
  [[TAINT], 'True', false],
  [[{ key: 'node.kubernetes.io/unreachable' }], 'Unknown', false],
])('judges a node with the taints %j and Ready %s', (taints, status, expected) => {
  const conditions = status ? [{ type: 'Ready', status }] : [];
  expect(isOutOfService({ spec: { taints }, status: { conditions } })).toBe(expected);
});

it.each([
  ['Failed', 0, ['hold'], true],
  ['Running', 0, ['hold'], false],
  ['Failed', 30, ['hold'], false],
  ['Failed', 0, [], false],
])(
  'knows if a %s pod with grace %d and finalizers %j needs no more',
  (phase, grace, finalizers, expected) => {
    const metadata = { ...deleted, deletionGracePeriodSeconds: grace, finalizers };
    expect(isCollected({ metadata, status: { phase } })).toBe(expected);
  },
);

it('keeps exactly the threshold, and never a pod that should go before one that goes', () => {
  const facts = fc.array(fc.record({ day: fc.integer({ min: 1, max: 9 }), evicted: fc.boolean() }));
  const property = fc.property(facts, fc.integer({ min: -1, max: 8 }), (all, threshold) => {
    const pods = all.map(({ day, evicted }, i) => ({
      metadata: { name: `pod-${i}`, creationTimestamp: `2020-01-0${day}T00:00:00Z` },
      status: { phase: 'Failed', reason: evicted ? 'Evicted' : 'Error' },
      worth: day + (evicted ? 0 : 100),
    }));
    const going = surplus(pods, threshold);
    const kept = pods.filter((pod) => !going.includes(pod));
    expect(kept).toHaveLength(threshold > 0 ? Math.min(threshold, pods.length) : pods.length);
    expect(going.every((one) => kept.every(({ worth }) => worth >= one.worth))).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});
