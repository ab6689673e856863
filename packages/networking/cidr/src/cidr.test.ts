import { expect, it } from '@jest/globals';
import { contains, formatCidr, overlaps, parseAddress, parseCidr } from './cidr.js';

it.each([
  ['10.244.3.7/24', '10.244.3.0/24'],
  ['010.0.0.0/8', '10.0.0.0/8'],
  ['0.0.0.0/0', '0.0.0.0/0'],
  ['FD00:0:0:0001::/64', 'fd00:0:0:1::/64'],
  ['fd00:0:1:0:0:0:1:0/112', 'fd00:0:1::1:0/112'],
  ['fd00:1:2:3:4:5:6:0/120', 'fd00:1:2:3:4:5:6:0/120'],
])('reads %s as %s', (text, canonical) => {
  expect(formatCidr(parseCidr(text))).toBe(canonical);
});

it.each(['', '10.0.0.0', '10/8', '0x0a.0.0.0/8', '10.0.0.0/33', 'fd00::/129', 'fe80::%a/64'])(
  'refuses %j',
  (text) => {
    expect(parseCidr(text)).toBeUndefined();
  },
);

it('compares only within a family', () => {
  const [wide, narrow, all6] = ['10.0.0.0/8', '10.1.0.0/16', '::/0'].map(parseCidr);
  expect([contains(wide, narrow), contains(narrow, wide)]).toEqual([true, false]);
  expect([overlaps(narrow, wide), overlaps(all6, wide)]).toEqual([true, false]);
  expect(contains(narrow, parseAddress('10.1.255.255'))).toBe(true);
  expect(contains(narrow, parseAddress('10.2.0.0'))).toBe(false);
});
