import { expect, it } from '@jest/globals';
import { portResolver } from './ports.js';

const named = (name, containerPort, protocol = 'TCP') => ({ name, containerPort, protocol });
const servicePort = (name) => ({ name, port: 80, targetPort: name, protocol: 'TCP' });

it('takes the first port of the name and protocol, and a sidecar only after the containers', () => {
  const spec = {
    initContainers: [
      { ports: [named('init', 1)] },
      { restartPolicy: 'Always', ports: [named('web', 2), named('side', 3)] },
    ],
    containers: [
      { ports: [named('web', 4, 'UDP'), named('web', 5)] },
      { ports: [named('web', 6)] },
    ],
  };
  const resolve = portResolver({ spec: { ports: ['init', 'web', 'side'].map(servicePort) } });
  expect(resolve({ spec }).ports).toMatchObject([
    { name: 'web', port: 5 },
    { name: 'side', port: 3 },
  ]);
});

it("looks at each of a pod's ports once, however many the Service names", () => {
  let looks = 0;
  const names = Array.from({ length: 100 }, (_, i) => `p${i}`);
  const ports = names.map((name) =>
    Object.defineProperty(named(name, 1), 'name', { get: () => (looks++, name) }),
  );
  const resolve = portResolver({ spec: { ports: names.map(servicePort) } });
  expect(resolve({ spec: { containers: [{ ports }] } }).ports).toHaveLength(100);
  expect(looks).toBe(100);
});
