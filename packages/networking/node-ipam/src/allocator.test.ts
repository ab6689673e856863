import { expect, it } from '@jest/globals';
import { overlaps, parseCidr } from '@kcm/cidr';
import fc from 'fast-check';
import { Allocator } from './allocator.js';
import { nodeIpamController } from './controller.js';
import { poolsOf } from './options.js';

const configured = (values) => nodeIpamController.with({ allocateNodeCidrs: true, ...values });
const allocatorOf = (values) => new Allocator(poolsOf(configured(values).values));
const V4 = ['10.0.0.0/16'];

it('runs only when asked to allocate', () => {
  expect([nodeIpamController.isEnabled, configured({}).isEnabled]).toEqual([false, true]);
});

it.each([
  [{}, 'needs --cluster-cidr'],
  [{ clusterCidrs: ['10.0.0.0'] }, '"10.0.0.0" is not a range'],
  [{ clusterCidrs: [...V4, '10.1.0.0/16'] }, 'at most one IPv4 and one IPv6'],
  [{ clusterCidrs: V4, allocatorType: 'CloudAllocator' }, '"CloudAllocator" is not supported'],
  [{ clusterCidrs: V4, allocatorType: 'IPAMFromCloud' }, '"IPAMFromCloud" is not supported'],
  [{ clusterCidrs: [...V4, 'fd00::/56'], maskSize: 24 }, 'is for a single-stack cluster'],
  [{ clusterCidrs: V4, maskSize: 24, maskSizeIpv4: 24 }, 'cannot be given with'],
  [{ clusterCidrs: V4, maskSizeIpv6: 64 }, 'needs an IPv6 range'],
  [{ clusterCidrs: V4, maskSize: 8 }, 'from 16 to 32, and is 8'],
  [{ clusterCidrs: V4, maskSize: 33 }, 'from 16 to 32, and is 33'],
  [{ clusterCidrs: ['fd00::/32'] }, 'from 32 to 48, and is 64'],
  [{ clusterCidrs: V4, serviceCidrs: ['junk'] }, '--service-cluster-ip-range: "junk"'],
  [{ clusterCidrs: V4, serviceCidrs: ['10.0.0.0/8'] }, 'leaves nothing'],
])('refuses %j at the start', async (values, reason) => {
  await expect(configured(values).validate()).rejects.toThrow(reason);
});

it("gives one range of each family, in the flag's order and outside the Services'", () => {
  const allocator = allocatorOf({
    clusterCidrs: ['fd00::/56', '0.0.0.0/0'],
    serviceCidrs: ['0.0.0.0/1', 'fd00::/112'],
    maskSizeIpv4: 32,
  });
  expect(allocator.reserve('a')).toEqual({ ranges: ['fd00:0:0:1::/64', '128.0.0.0/32'] });
  expect(allocator.pools.map(({ used }) => used)).toEqual([2, 2 ** 31 + 1]);
});

it('takes nothing of one family when the other is full', () => {
  const allocator = allocatorOf({ clusterCidrs: ['fd00::/56', '10.0.0.0/24'] });
  allocator.reserve('a');
  expect(allocator.reserve('b')).toEqual({ full: allocator.pools[1] });
  expect(allocator.pools[0].used).toBe(1);
});

it('uses a freed range last', () => {
  const allocator = allocatorOf({ clusterCidrs: ['10.0.0.0/23'] });
  allocator.reserve('a');
  allocator.record('a', []);
  const next = ['b', 'c'].flatMap((uid) => allocator.reserve(uid).ranges);
  expect(next).toEqual(['10.0.1.0/24', '10.0.0.0/24']);
});

it('never gives an address twice, and is full only when every block is touched', () => {
  const uid = fc.integer({ min: 0, max: 11 }).map(String);
  const range = fc
    .tuple(fc.nat(9), fc.constantFrom(0, 128), fc.constantFrom(20, 22, 23, 24, 25, 25))
    .map(([block, half, prefix]) => `10.0.${block}.${half}/${prefix}`);
  const step = fc.oneof(
    fc.record({ uid }),
    fc.record({ uid, shows: fc.array(range, { maxLength: 1 }) }),
  );
  const blocks = Array.from({ length: 8 }, (_, block) => `10.0.${block}.0/24`);
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const allocator = allocatorOf({ clusterCidrs: ['10.0.0.0/21'], serviceCidrs: ['10.0.2.0/26'] });
    const held = new Map([['services', ['10.0.2.0/26']]]);
    const isFree = (block) =>
      ![...held.values()].flat().some((one) => overlaps(parseCidr(one), parseCidr(block)));
    /** What each node must be answered with again: what it shows, or an offer that no other has shown since. */
    const [shown, offered] = [new Map(), new Map()];
    for (const { uid, shows } of steps) {
      if (shows) {
        allocator.record(uid, shows);
        held.set(uid, shows);
        shown.set(uid, shows[0]);
        for (const [other, range] of offered) {
          if (other === uid || shows.some((one) => overlaps(parseCidr(one), parseCidr(range))))
            offered.delete(other);
        }
      } else {
        const { ranges } = allocator.reserve(uid);
        const known = shown.get(uid) ?? offered.get(uid);
        if (known) expect(ranges.map(parseCidr)).toEqual([parseCidr(known)]);
        else if (ranges) {
          expect(blocks.filter(isFree)).toContain(ranges[0]);
          offered.set(uid, ranges[0]);
          held.set(uid, [...(held.get(uid) ?? []), ...ranges]);
        } else expect(blocks.filter(isFree)).toEqual([]);
      }
      expect(allocator.pools[0].used).toBe(8 - blocks.filter(isFree).length);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('chooses again when another node turns up with the reserved range', () => {
  const allocator = allocatorOf({ clusterCidrs: ['10.0.0.0/23'] });
  expect(allocator.reserve('new')).toEqual({ ranges: ['10.0.0.0/24'] });
  allocator.record('restored', ['10.0.0.0/24']);
  expect(allocator.reserve('new')).toEqual({ ranges: ['10.0.1.0/24'] });
  expect(allocator.reserve('third')).toHaveProperty('full');
});
