import { describe, expect, it } from '@jest/globals';
import { selectsClass } from './evaluator.js';
import { pods } from './pods.js';
import { resourceLimitedBy } from './registry.js';
import { resourceClaims } from './resource-claims.js';

const cpu = (amount) => ({ requests: { cpu: amount } });
const container = (name, amount, more = {}) => ({ name, resources: cpu(amount), ...more });
const sidecar = (name, amount) => container(name, amount, { restartPolicy: 'Always' });
const cpuOf = (pod, now = 0) =>
  pods
    .chargeOf(
      { metadata: {}, ...pod, spec: { containers: [container('a', '2')], ...pod.spec } },
      now,
    )
    .of('cpu')
    .toString();

describe('a pod whose container asks for 2 CPUs', () => {
  const has = (amount, allocated = amount) => [
    { name: 'a', resources: cpu(amount), allocatedResources: { cpu: allocated } },
  ];
  const infeasible = [{ type: 'PodResizePending', reason: 'Infeasible' }];

  it.each([
    ['a smaller init container', { spec: { initContainers: [container('i', '1')] } }, '2'],
    ['a sidecar', { spec: { initContainers: [sidecar('s', '1')] } }, '3'],
    [
      'a sidecar before a large init container',
      { spec: { initContainers: [sidecar('s', '1'), container('i', '5')] } },
      '6',
    ],
    [
      'a sidecar after it',
      { spec: { initContainers: [container('i', '5'), sidecar('s', '1')] } },
      '5',
    ],
    ['overhead', { spec: { overhead: { cpu: '250m' } } }, '2250m'],
    ['pod-level resources', { spec: { resources: cpu('4'), overhead: { cpu: '1' } } }, '5'],
    ['a resize from 3', { status: { containerStatuses: has('3') } }, '3'],
    ['a resize from 1', { status: { containerStatuses: has('1') } }, '2'],
    ['an allocation of 4', { status: { containerStatuses: has('1', '4') } }, '4'],
    [
      'an infeasible resize',
      { status: { containerStatuses: has('1'), conditions: infeasible } },
      '1',
    ],
    ['a finished phase', { status: { phase: 'Failed' } }, '0'],
  ])('is charged with %s', (_name, pod, expected) => {
    expect(cpuOf(pod)).toBe(expected);
  });

  it('is charged until a grace period after its deletion time', () => {
    const metadata = { deletionTimestamp: '1970-01-01T00:01:00Z', deletionGracePeriodSeconds: 30 };
    expect([cpuOf({ metadata }, 89_999), cpuOf({ metadata }, 90_000)]).toEqual(['2', '0']);
  });
});

it.each([
  ['count/jobs.batch', 'jobs.batch'],
  ['secrets', 'secrets'],
  ['requests.example.com/gpu', 'pods'],
  ['limits.example.com/gpu', undefined],
  ['requests.hugepages-1Gi', 'pods'],
  ['requests.storage', 'persistentvolumeclaims'],
  ['gold.storageclass.storage.k8s.io/persistentvolumeclaims', 'persistentvolumeclaims'],
  ['gpu.deviceclass.resource.k8s.io/devices', 'resourceclaims.resource.k8s.io'],
  ['constructor', undefined],
])('takes %s to limit %s', (name, id) => {
  expect(resourceLimitedBy(name)).toBe(id);
});

it.each([
  [[], ['NotIn', 'DoesNotExist']],
  [['gold'], ['In', 'Exists']],
  [['tin'], ['NotIn', 'Exists']],
  [
    ['gold', 'tin'],
    ['In', 'NotIn', 'Exists'],
  ],
])('selects the classes %j by %j, given the value gold', (classes, expected) => {
  const selects = (operator) => selectsClass({ operator, values: ['gold'] }, classes);
  expect(['In', 'NotIn', 'Exists', 'DoesNotExist'].filter(selects)).toEqual(expected);
});

it('charges for devices that are requested in the form of v1beta1', () => {
  const spec = { devices: { requests: [{ name: 'a', deviceClassName: 'gpu', count: 2 }] } };
  expect(resourceClaims.chargeOf({ spec }, 0).toList()).toEqual({
    'gpu.deviceclass.resource.k8s.io/devices': '2',
  });
});
