import { expect, it } from '@jest/globals';
import { conditionsFor, merged } from './conditions.js';
import { KindContent } from './kind-content.js';
import { isNothingLeft } from './remaining.js';

const CLEAR = { contents: [], waitsForPods: false, undiscovered: [] };

function found(id, items = [], errors = {}) {
  const [plural, ...group] = id.split('.');
  const content = new KindContent({ id, plural, group: group.join('.') });
  for (const metadata of items) content.add({ metadata });
  return Object.assign(content, errors);
}

const statuses = (remaining) =>
  conditionsFor(remaining)
    .map(({ status }) => status[0])
    .join('');
const message = (remaining, type) =>
  conditionsFor(remaining).find((c) => c.type.endsWith(type)).message;

it.each([
  ['nothing left', {}, 'FFFFF'],
  [
    'pods shutting down',
    { contents: [found('pods', [{ name: 'a' }])], waitsForPods: true },
    'FFFTF',
  ],
  ['a finalizer', { contents: [found('secrets', [{ name: 'a', finalizers: ['x'] }])] }, 'FFFTT'],
  [
    'a refused delete',
    { contents: [found('secrets', [{ name: 'a' }], { deleteError: 'no' })] },
    'FFTTF',
  ],
  ['a refused list', { contents: [found('secrets', [], { listError: 'no' })] }, 'FFTUF'],
  ['a silent group', { undiscovered: [{ group: 'g', version: 'v1' }] }, 'TFFUF'],
  ['no discovery', { discoveryError: 'no' }, 'TFFUF'],
])('reports %s', (_, facts, expected) => {
  const remaining = { ...CLEAR, ...facts };
  expect(statuses(remaining)).toBe(expected);
  expect(isNothingLeft(remaining)).toBe(expected === 'FFFFF');
});

it('does not claim that all content is deleted while it waits for pods', () => {
  const remaining = { ...CLEAR, contents: [found('pods', [{ name: 'a' }])], waitsForPods: true };
  expect(conditionsFor(remaining).filter((c) => c.message.startsWith('All content'))).toEqual([]);
});

it('adds up a finalizer over kinds, whatever their order', () => {
  const contents = [
    found('secrets', [{ name: 's', finalizers: ['constructor'] }]),
    found('jobs.batch', [{ name: 'j', finalizers: ['constructor', 'constructor'] }]),
  ];
  expect(message({ ...CLEAR, contents }, 'FinalizersRemaining')).toContain(
    'constructor in 2 resource instances (jobs.batch/j, secrets/s)',
  );
  expect(conditionsFor({ ...CLEAR, contents: contents.toReversed() })).toEqual(
    conditionsFor({ ...CLEAR, contents }),
  );
});

it('keeps messages and memory small for a huge namespace', () => {
  const content = found(
    'secrets',
    Array.from({ length: 10_000 }, (_, i) => ({ name: `s${i}` })),
  );
  expect(message({ ...CLEAR, contents: [content] }, 'ContentRemaining')).toBe(
    'Some resources are remaining: secrets. has 10000 resource instances (s0, s1, s2, s3, s4 and 9995 more)',
  );
  expect(content.deletable).toHaveLength(500);
});

it.each([
  [{}, true],
  [{ deletionTimestamp: 't', finalizers: ['example.com/hold'] }, false],
  [{ deletionTimestamp: 't', deletionGracePeriodSeconds: 30 }, false],
  [{ deletionTimestamp: 't', deletionGracePeriodSeconds: 0 }, true],
  [{ deletionTimestamp: 't', finalizers: ['orphan'] }, true],
])('knows whether a delete would do anything to %j', (metadata, expected) => {
  expect(found('pods', [{ name: 'a', ...metadata }]).deletable.length > 0).toBe(expected);
});

it("moves a transition time only with the status, and keeps others' conditions", () => {
  const lastTransitionTime = '2020-01-01T00:00:00Z';
  const stored = ['Other', 'Same', 'Turned'].map((type) => ({
    type,
    status: 'True',
    lastTransitionTime,
  }));
  const wanted = [
    { type: 'Turned', status: 'False' },
    { type: 'Same', status: 'True', message: 'new' },
  ];
  expect(merged(stored, wanted, 0)).toEqual([
    stored[0],
    { ...wanted[1], lastTransitionTime },
    { ...wanted[0], lastTransitionTime: '1970-01-01T00:00:00Z' },
  ]);
});
