import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { countOf, truncated } from './capacity.js';
import { endpointsFor, OVER_CAPACITY } from './endpoints.js';

const service = {
  metadata: { namespace: 'ns', name: 'web' },
  spec: {
    ipFamilies: ['IPv4'],
    ports: [
      { name: 'a', port: 1, protocol: 'TCP', targetPort: 'http' },
      { name: 'b', port: 2, protocol: 'TCP' },
    ],
  },
};
const pod = (id, isReady = true, containerPort = 80) => ({
  metadata: { name: `p${id}`, uid: `u${id}` },
  spec: { containers: [{ ports: [{ name: 'http', containerPort, protocol: 'TCP' }] }] },
  status: {
    podIPs: [{ ip: `10.0.${id >> 8}.${id & 255}` }],
    conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
  },
});

it('leaves Endpoints alone in whatever order they list things, and only then', () => {
  const pods = fc.array(fc.tuple(fc.boolean(), fc.constantFrom(80, 81)), { minLength: 1 });
  fc.assert(
    fc.property(pods, (kinds) => {
      const all = kinds.map((kind, id) => pod(id, ...kind));
      const written = endpointsFor(service, all, undefined);
      const subsets = written.subsets.toReversed().map((subset) => ({
        ...subset,
        addresses: subset.addresses.toReversed(),
        ports: subset.ports.toReversed(),
      }));
      const stored = { ...written, subsets };
      expect(endpointsFor(service, all.toReversed(), stored)).toBe(stored);
      expect(
        endpointsFor(service, [pod(0, !kinds[0][0], kinds[0][1]), ...all.slice(1)], stored),
      ).not.toBe(stored);
    }),
    { seed: 1 },
  );
});

it('fills the capacity exactly, ready addresses first, and leaves no subset empty', () => {
  const list = fc.nat(700).map((length) => Array.from({ length }, () => ({})));
  fc.assert(
    fc.property(
      fc.array(fc.record({ addresses: list, notReadyAddresses: list }), { maxLength: 5 }),
      (all) => {
        const [ready, unready] = [countOf(all, 'addresses'), countOf(all, 'notReadyAddresses')];
        const cut = truncated(all);
        expect(cut === undefined).toBe(ready + unready <= 1000);
        if (!cut) return;
        expect(countOf(cut, 'addresses')).toBe(Math.min(ready, 1000));
        expect(countOf(cut, 'notReadyAddresses')).toBe(Math.max(0, 1000 - ready));
        expect(cut.every((one) => one.addresses.length + one.notReadyAddresses.length > 0)).toBe(
          true,
        );
      },
    ),
    { seed: 1 },
  );
});

it('marks Endpoints that are cut, does not write them again, and unmarks them when they fit', () => {
  const pods = Array.from({ length: 1001 }, (_, id) => pod(id));
  const stored = endpointsFor(service, pods, undefined);
  expect(stored.metadata.annotations).toEqual({ [OVER_CAPACITY]: 'truncated' });
  expect(endpointsFor(service, pods, stored)).toBe(stored);
  expect(endpointsFor(service, pods.slice(1), stored).metadata.annotations).toEqual({});
});
