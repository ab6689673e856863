import { expect, it } from '@jest/globals';
import { dependentOf } from './dependents.js';

const cidr = (uid, cidrs, isDeleted = false) => ({
  metadata: { uid, deletionTimestamp: isDeleted ? '2020-01-01T00:00:00Z' : undefined },
  spec: { cidrs },
});
const address = (name, manager = 'ipallocator.k8s.io') => ({
  metadata: { name, labels: { 'ipaddress.kubernetes.io/managed-by': manager } },
});
const leaving = cidr('leaving', ['10.0.0.0/24', 'fd00::/112'], true);

it.each([
  ['an address in it', [], address('10.0.0.5'), true],
  ['an address of its second family', [cidr('b', ['10.0.0.0/16'])], address('fd00::5'), true],
  ['an address elsewhere', [], address('10.0.1.5'), false],
  ["another allocator's address", [], address('10.0.0.5', 'example.com'), false],
  ['an address that a wider range holds', [cidr('b', ['10.0.0.0/16'])], address('10.0.0.5'), false],
  [
    'an address that a narrower range holds',
    [cidr('b', ['10.0.0.0/28'])],
    address('10.0.0.5'),
    false,
  ],
  [
    "a narrower range's broadcast address",
    [cidr('b', ['10.0.0.0/28'])],
    address('10.0.0.15'),
    true,
  ],
  ["a narrower range's first address", [cidr('b', ['10.0.0.16/28'])], address('10.0.0.16'), true],
  [
    'an address whose other range is leaving too',
    [cidr('b', ['10.0.0.0/16'], true)],
    address('10.0.0.5'),
    true,
  ],
])('judges whether %s holds a ServiceCIDR', (_name, others, one, holds) => {
  expect(dependentOf(leaving, [leaving, ...others], [one])).toBe(
    holds ? one.metadata.name : undefined,
  );
});
