import { expect, it } from '@jest/globals';
import { compareVersions } from './resource-version.js';
import { agree, covers, EVERYTHING, project, shapeOf, union } from './shape.js';

const pod = {
  metadata: { labels: { 'a.io/b': '1', c: '2' } },
  spec: { containers: [{ name: 'x', image: 'i' }, { name: 'y' }] },
  status: {
    conditions: [
      { type: 'Ready', status: 'True', reason: 'r' },
      { type: 'Other', status: 'False' },
    ],
  },
};

it.each([
  ['spec.containers.name', { spec: { containers: [{ name: 'x' }, { name: 'y' }] } }],
  ['metadata.labels[a.io/b]', { metadata: { labels: { 'a.io/b': '1' } } }],
  ['metadata.labels[constructor]', { metadata: { labels: {} } }],
  [
    'status.conditions[type=Ready].status',
    { status: { conditions: [{ type: 'Ready', status: 'True' }] } },
  ],
  ['absent.field', {}],
])('%s keeps %j', (path, kept) => {
  expect(project(shapeOf([path]), pod)).toEqual(kept);
});

it('makes a union that covers both, and that neither covers', () => {
  const [a, b] = [
    shapeOf(['status.conditions[type=Ready].status']),
    shapeOf(['status.conditions.reason']),
  ];
  const both = union(a, b);
  expect([covers(both, a), covers(both, b), covers(a, both), covers(b, both)]).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect([covers(EVERYTHING, both), covers(both, EVERYTHING)]).toEqual([true, false]);
});

it('sees a change only in what it keeps', () => {
  const shape = shapeOf(['status.conditions[type=Ready].status']);
  const having = (...conditions) => ({ status: { conditions } });
  expect(agree(shape, pod, having({ type: 'Ready', status: 'True' }))).toBe(true);
  expect(agree(shape, pod, having({ type: 'Ready', status: 'False' }))).toBe(false);
  expect(agree(shape, {}, having({ type: 'Other', status: 'True' }))).toBe(true);
});

it.each([
  ['9', '10', -1],
  ['10', '10', 0],
  ['9007199254740993', '9007199254740992', 1],
  ['abc', '1', undefined],
])('orders the versions %s and %s as %s', (a, b, order) => {
  expect(compareVersions(a, b)).toBe(order);
});

it('keeps an incidental field only beside another, unless some view needs it always', () => {
  const sparing = shapeOf(['spec.containers.name?', 'spec.containers.image']);
  const always = shapeOf(['spec.containers.name']);
  const kept = (shape) => project(shape, pod).spec.containers;
  expect(kept(union(sparing, sparing))).toEqual([{ name: 'x', image: 'i' }, {}]);
  expect(kept(union(sparing, always))).toEqual(pod.spec.containers);
  expect([covers(sparing, always), covers(union(sparing, always), sparing)]).toEqual([false, true]);
});
