import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { mirrorOf } from './mirror.js';
import { holdsSame, planMirror } from './plan.js';

const source = (subsets) => ({ metadata: { namespace: 'ns', name: 'db', uid: 'db' }, subsets });
const at = (...ips) => ips.map((ip) => ({ ip }));
const many = (prefix, count) =>
  at(...Array.from({ length: count }, (_, i) => `${prefix}.${i >> 8}.${i & 255}`));
const addressesIn = ({ contents }) =>
  contents.map(({ endpoints }) => endpoints.map(({ addresses }) => addresses[0]));

it('leaves out what is no address, and spells the rest as a slice must', () => {
  const mirror = mirrorOf(
    source([{ addresses: at('010.0.0.1', 'db.example.com', 'FD00:0::01', 'fe80::1%a') }]),
    9,
  );
  expect([addressesIn(mirror), mirror.invalid]).toEqual([[['10.0.0.1'], ['fd00::1']], 2]);
});

it('splits subsets of the same ports that one slice cannot hold', () => {
  const mirror = mirrorOf(
    source([{ addresses: many('10.1', 600) }, { addresses: many('10.2', 600) }]),
    1000,
  );
  expect(addressesIn(mirror).map(({ length }) => length)).toEqual([1000, 200]);
});

it('tells the slice that a create asked for from that of an earlier create', () => {
  const draftFor = (...ips) => {
    const version = source([{ addresses: at(...ips) }]);
    return planMirror(version, mirrorOf(version, 9).contents, []).create[0];
  };
  const asked = draftFor('10.0.0.1', '10.0.0.2');
  expect(holdsSame({ ...asked, ports: null }, asked)).toBe(true);
  expect(holdsSame(draftFor('10.0.0.1'), asked)).toBe(false);
});

it('reaches the mirror from any earlier one in one plan, and then writes nothing', () => {
  const ips = fc.subarray(['10.0.0.1', '10.0.0.2', 'fd00::1']).map((some) => at(...some));
  const ports = fc
    .shuffledSubarray([80, 443])
    .map((some) => some.map((port) => ({ name: `p${port}`, port })));
  const subsets = fc.array(fc.record({ addresses: ips, notReadyAddresses: ips, ports }), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(fc.array(subsets, { maxLength: 4 }), (versions) => {
      let [slices, made] = [[], 0];
      for (const version of versions.map(source)) {
        const { contents } = mirrorOf(version, 1000);
        const { create, update, remove } = planMirror(version, contents, slices);
        slices = [
          ...slices
            .filter((one) => !remove.includes(one))
            .map((one) => {
              const next = update.find(({ metadata }) => metadata.uid === one.metadata.uid) ?? one;
              expect(next.addressType).toBe(one.addressType);
              return next;
            }),
          ...create.map((draft) => ({ ...draft, metadata: { ...draft.metadata, uid: made++ } })),
        ];
        expect(slices).toHaveLength(contents.length);
        expect(planMirror(version, contents, slices)).toEqual({
          create: [],
          update: [],
          remove: [],
        });
      }
    }),
    { seed: 1 },
  );
});
