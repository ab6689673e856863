import { expect, it } from '@jest/globals';
import { eligibilityFor } from './eligibility.js';

const NO_NETWORK = 'node.kubernetes.io/network-unavailable:NoSchedule';

it.each([
  [{}, [], 'eligible'],
  [{ nodeName: 'other' }, [], 'excluded'],
  [{ nodeSelector: { zone: 'b' } }, [], 'excluded'],
  [{}, ['a:PreferNoSchedule', 'node.kubernetes.io/unreachable:NoExecute'], 'eligible'],
  [{}, ['a:NoSchedule'], 'unschedulable'],
  [{}, ['a:NoSchedule', 'a:NoExecute'], 'excluded'],
  [{}, ['node.kubernetes.io/not-ready:NoSchedule'], 'unschedulable'],
  [{ tolerations: [{ operator: 'Exists' }] }, ['a:NoExecute'], 'eligible'],
  [{}, [NO_NETWORK], 'unschedulable'],
  [{ hostNetwork: true }, [NO_NETWORK], 'eligible'],
])('judges a node for %j with taints %j', (spec, words, expected) => {
  const taints = words.map((word) => ({ key: word.split(':')[0], effect: word.split(':')[1] }));
  expect(
    eligibilityFor(spec)({ metadata: { name: 'node', labels: { zone: 'a' } }, spec: { taints } }),
  ).toBe(expected);
});
