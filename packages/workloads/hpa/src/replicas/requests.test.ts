import { expect, it } from '@jest/globals';
import { container, pod } from './pods.fixture.js';
import { requestOf } from './requests.js';

const sidecar = container('proxy', '20m', { restartPolicy: 'Always' });
const memoryOnly = { requests: { memory: '1Gi' } };
const request = (spec: object, query = {}) =>
  requestOf(pod('a', { spec }), { resource: 'cpu', podLevelResources: true, ...query });

it.each([
  [
    'adds sidecars but no other init container',
    { initContainers: [sidecar, container('setup', '9')] },
    {},
    120n,
  ],
  ['takes one sidecar by name', { initContainers: [sidecar] }, { container: 'proxy' }, 20n],
  ['is nothing for a container that the pod lacks', {}, { container: 'other' }, 0n],
  [
    "prefers the pod's own, with its overhead",
    { resources: { requests: { cpu: '1' } }, overhead: { cpu: '5m' } },
    {},
    1005n,
  ],
  [
    "ignores the pod's own for one container",
    { resources: { requests: { cpu: '1' } } },
    { container: 'app' },
    100n,
  ],
  [
    "ignores the pod's own with the gate off",
    { resources: { requests: { cpu: '1' } } },
    { podLevelResources: false },
    100n,
  ],
  [
    'is the peak if the pod names only another resource',
    { resources: memoryOnly, initContainers: [sidecar, container('setup', '1')] },
    {},
    1020n,
  ],
  [
    'does not count a sidecar that starts after the peak',
    { resources: memoryOnly, initContainers: [container('setup', '1'), sidecar] },
    {},
    1000n,
  ],
])('the request %s', (_, spec, query, millis) => {
  expect(request(spec, query)).toBe(millis);
});

it('names what lacks a request', () => {
  const containers = [container('bare')];
  expect(() => request({ containers })).toThrow(
    'missing request for cpu in container bare of Pod a',
  );
  expect(() => request({ containers, resources: memoryOnly })).toThrow(
    'missing pod-level request for cpu in Pod a',
  );
  expect(() => request({}, { resource: 'constructor' })).toThrow('missing request for constructor');
});
