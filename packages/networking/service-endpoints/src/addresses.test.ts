import { expect, it } from '@jest/globals';
import { canonicalAddress, familyOf } from './addresses.js';

it.each([
  ['10.0.100.0', '10.0.100.0', 'IPv4'],
  ['010.000.001.020', '10.0.1.20', 'IPv4'],
  ['FD00:0:0:0:0:0:00A0:0001', 'fd00::a0:1', 'IPv6'],
  ['fd00:0:0:1:0:0:0:1', 'fd00:0:0:1::1', 'IPv6'],
  ['::ffff:10.01.2.3', '10.1.2.3', 'IPv4'],
])('spells %s as %s, which is %s', (text, canonical, family) => {
  expect(canonicalAddress(text)).toBe(canonical);
  expect(familyOf(canonical)).toBe(family);
});
