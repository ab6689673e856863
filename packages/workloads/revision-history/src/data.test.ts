import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { dataFor, restores, templateIn } from './data.js';
import { isDefault } from './defaults.js';
import { hashOf, revisionName } from './revision.js';

const template = {
  spec: {
    terminationGracePeriodSeconds: 30,
    securityContext: {},
    schedulerName: 'default-scheduler',
    restartPolicy: 'Always',
    dnsPolicy: 'ClusterFirst',
    containers: [
      {
        name: 'app',
        image: 'app:1',
        resources: {},
        terminationMessagePath: '/dev/termination-log',
        terminationMessagePolicy: 'File',
        imagePullPolicy: 'IfNotPresent',
      },
    ],
  },
  metadata: { labels: { app: 'p' } },
};

it('gives a template the name that Go 1.34.3 gave it', () => {
  expect(revisionName('p', hashOf(dataFor(template), 0))).toBe('p-7f45f886b8');
});

it('orders keys by their bytes, and escapes what Go does', () => {
  expect(
    dataFor({ metadata: { annotations: { 9: '<>&\u2028\u2029é', 10: '', a: '', B: '' } } }),
  ).toBe(
    String.raw`{"spec":{"template":{"$patch":"replace","metadata":{"annotations":{"10":"","9":"\u003c\u003e\u0026\u2028\u2029é","B":"","a":""}}}}}`,
  );
});

it('keeps a name within 253 characters', () => {
  expect(revisionName('a'.repeat(253), 'ffffffffff').length).toBeLessThan(254);
});

it.each([
  [
    'what 1.33 wrote',
    { ...template, metadata: { creationTimestamp: null, labels: { app: 'p' } } },
    true,
  ],
  ['another label', { ...template, metadata: { labels: { app: 'p', constructor: '' } } }, false],
  [
    'a missing field',
    { ...template, spec: { ...template.spec, securityContext: undefined } },
    false,
  ],
  [
    'another container',
    { ...template, spec: { ...template.spec, containers: [...template.spec.containers, {}] } },
    false,
  ],
])('compares a template with %s', (_what, stored, isSame) => {
  expect(restores(JSON.parse(dataFor(stored)), template)).toBe(isSame);
});

it.each([
  [{ image: 'app:1', imagePullPolicy: 'IfNotPresent' }, true],
  [{ image: 'app:1', imagePullPolicy: 'Always' }, false],
  [{ image: 'app:latest', imagePullPolicy: 'Always' }, true],
  [{ image: 'host:5000/app', imagePullPolicy: 'Always' }, true],
  [{ image: 'app@sha256:0', imagePullPolicy: 'IfNotPresent' }, true],
  [{ image: 'app', terminationMessagePolicy: 'File' }, true],
  [{ image: 'app', terminationMessagePolicy: 'FallbackToLogsOnError' }, false],
  [{ image: 'app', securityContext: {} }, false],
])('tells whether %j adds only a default to a bare container', (container, expected) => {
  const data = dataFor({ spec: { containers: [{ image: container.image }] } });
  const wanted = { spec: { containers: [container] } };
  expect(restores(JSON.parse(data), wanted, isDefault)).toBe(expected);
});

it('takes a return to a default for an edit', () => {
  const data = dataFor({ ...template, spec: { ...template.spec, dnsPolicy: 'Default' } });
  expect(restores(JSON.parse(data), template, isDefault)).toBe(false);
});

it('reads back whatever it writes, under a hash in the alphabet of Go', () => {
  const property = fc.property(
    fc.dictionary(fc.string(), fc.string({ unit: 'binary' })),
    fc.nat(),
    (annotations, collisions) => {
      const one = { ...template, metadata: { annotations } };
      const data = dataFor(one);
      expect(restores(JSON.parse(data), one)).toBe(true);
      expect(hashOf(data, collisions)).toMatch(/^[4-9bcdf]{1,10}$/);
    },
  );
  fc.assert(property, { seed: 1 });
});

it.each([undefined, 'text', [], { spec: 1 }, { spec: { template: { spec: [] } } }])(
  'finds no template in %j',
  (data) => {
    expect(templateIn(data)).toBeUndefined();
  },
);
