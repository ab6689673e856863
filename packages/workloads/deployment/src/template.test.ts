import { expect, it } from '@jest/globals';
import { template } from './objects.fixture.js';
import { differingFields, fingerprint, templateHash } from './template.js';

/** `{ a: [{ b: value }] }` from `a[].b`. */
const at = (path, value) =>
  path
    .split('.')
    .reduceRight(
      (inner, step) => (step.endsWith('[]') ? { [step.slice(0, -2)]: [inner] } : { [step]: inner }),
      value,
    );

it.each([
  'spec.containers[].resources.limits.memory',
  'spec.initContainers[].resources.requests.memory',
  'spec.containers[].env[].valueFrom.resourceFieldRef.divisor',
  'spec.resources.limits.memory',
  'spec.overhead.memory',
  'spec.volumes[].emptyDir.sizeLimit',
  'spec.volumes[].downwardAPI.items[].resourceFieldRef.divisor',
  'spec.volumes[].projected.sources[].downwardAPI.items[].resourceFieldRef.divisor',
  'spec.volumes[].ephemeral.volumeClaimTemplate.spec.resources.requests.storage',
])('compares %s as a quantity', (path) => {
  expect(fingerprint(at(path, '1Gi'))).toBe(fingerprint(at(path, '1073741824')));
  expect(fingerprint(at(path, '1Gi'))).not.toBe(fingerprint(at(path, '1G')));
});

it.each([
  ['the hash label', { metadata: { labels: { 'pod-template-hash': 'x' } } }, {}],
  ['key order', { spec: { a: 1, b: 2 } }, { spec: { b: 2, a: 1 } }],
  ['a null', { metadata: { creationTimestamp: null } }, {}],
  ['empty lists and maps', { spec: { volumes: [], nodeSelector: {} } }, { spec: {} }],
  ['empty resources', at('spec.containers[].resources.limits', {}), { spec: { containers: [{}] } }],
])('overlooks %s', (_what, a, b) => {
  expect(fingerprint(a)).toBe(fingerprint(b));
  expect(differingFields(a, b)).toEqual([]);
});

it.each([
  [
    'text that looks like a quantity',
    at('spec.containers[].env[].value', '1000m'),
    at('spec.containers[].env[].value', '1'),
  ],
  [
    'a key that looks like a path',
    { spec: { nodeSelector: { 'resources.limits.a': '1k' } } },
    { spec: { nodeSelector: { 'resources.limits.a': '1000' } } },
  ],
  ['an empty emptyDir', at('spec.volumes[].emptyDir', {}), { spec: { volumes: [{}] } }],
  ['an empty selector', { spec: { labelSelector: {} } }, { spec: {} }],
  ['an empty label', at('metadata.labels.a', ''), {}],
  ['an unknown field', { spec: { future: false } }, { spec: {} }],
  ['list order', { spec: { args: ['a', 'b'] } }, { spec: { args: ['b', 'a'] } }],
  ['integers beyond 2^53', at('spec.seconds', 2n ** 60n), at('spec.seconds', 2n ** 60n + 1n)],
  [
    'quantities too large to work out',
    at('spec.overhead.a', '1e9999'),
    at('spec.overhead.a', '2e9999'),
  ],
  ['the key __proto__', JSON.parse('{"spec":{"__proto__":"a"}}'), { spec: {} }],
])('tells apart %s', (_what, a, b) => {
  expect(fingerprint(a)).not.toBe(fingerprint(b));
  expect(differingFields(a, b)).not.toEqual([]);
});

it('names the fields that differ, and not their values', () => {
  expect(differingFields(template('a'), template('b'))).toEqual([
    'spec.template.spec.containers[0].image',
  ]);
});

it('hashes the template and the collision count to a label value', () => {
  const hashes = [
    templateHash(template('a')),
    templateHash(template('a'), 1),
    templateHash(template('b')),
  ];
  expect(new Set(hashes).size).toBe(3);
  expect(hashes.join()).toMatch(/^([b-z2-9]{10},?){3}$/);
  expect(templateHash(template('a'), 0)).toBe(hashes[0]);
});
