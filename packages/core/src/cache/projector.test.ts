import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Pods } from '../api/built-in.js';
import { agree, project, union } from '../api/shape.js';
import { byLabel } from '../controller/indexes.js';
import { createLogger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { CallbackErrors } from './callback-errors.js';
import { Difference } from './difference.js';
import { Projector } from './projector.js';
import { Store } from './store.js';

const PATHS = [
  'metadata.labels',
  'metadata.labels[a]',
  'metadata.labels[constructor]',
  'spec',
  'spec.priority',
  'spec.volumes',
  'spec.volumes.name',
  'spec.volumes.name?',
  'spec.volumes.csi.driver',
  'spec.volumes.persistentVolumeClaim',
  'status.conditions',
  'status.conditions.reason',
  'status.conditions[type=Ready]',
  'status.conditions[type=Ready].status',
  'status.conditions[type=PodScheduled].reason',
  'status.conditions[status=True].reason',
];
const maybe = (fields) => fc.record(fields, { requiredKeys: [] });
const word = fc.constantFrom('x', 'y', null);
const label = fc.constantFrom('x', 'y');
const pods = fc.record({
  metadata: maybe({ name: word, labels: maybe({ a: label, b: label, constructor: label }) }),
  spec: maybe({
    priority: fc.nat(2),
    volumes: fc.array(
      maybe({
        name: word,
        csi: maybe({ driver: word, fsType: word }),
        persistentVolumeClaim: maybe({ claimName: word }),
      }),
      { maxLength: 3 },
    ),
  }),
  status: maybe({
    conditions: fc.array(
      maybe({
        type: fc.constantFrom('Ready', 'PodScheduled', 'Other'),
        status: fc.constantFrom('True', 'False'),
        reason: word,
      }),
      { maxLength: 3 },
    ),
  }),
});
const selections = fc.subarray(PATHS, { maxLength: 3 }).map((paths) => Pods.select(...paths).shape);
const copy = (value) => JSON.parse(JSON.stringify(value));
const projectorOf = (held, wanted) => {
  const errors = new CallbackErrors('pods', createLogger({ level: 'silent' }), new Metrics());
  return new Projector({ controller: 'one', held, wanted, errors });
};

it('shows a controller what it would see alone, whoever else runs', () => {
  const others = fc.array(fc.oneof({ weight: 9, arbitrary: selections }, fc.constant(Pods.shape)), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(pods, selections, others, (pod, mine, theirs) => {
      const held = theirs.reduce(union, mine);
      const stored = held.fields ? project(held, copy(pod)) : copy(pod);
      const before = JSON.stringify(stored);
      const projector = projectorOf(held, mine);
      const alone = project(mine, copy(pod));
      expect(copy(projector.read(stored))).toEqual(alone);
      expect(projector.read(stored)).toBe(projector.read(stored));
      expect(projector.index(byLabel)(stored)).toEqual(byLabel(alone));
      expect(JSON.stringify(stored)).toBe(before);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

it('shares an index of core between views that have its fields, and only those', () => {
  const indexOf = (view) => projectorOf(Pods.shape, view.shape).index(byLabel);
  expect(indexOf(Pods.select('metadata.labels'))).toBe(byLabel);
  expect(indexOf(Pods.select('metadata.labels[a]'))).not.toBe(byLabel);
});

it('rounds an integer as a projection would have, though the whole object holds it exactly', () => {
  const { read } = projectorOf(Pods.shape, Pods.select('spec').shape);
  const { spec } = read({ metadata: {}, spec: { priority: 2n ** 60n } });
  expect(spec).toEqual({ priority: 2 ** 60 });
});

it('finds a difference just where the versions disagree on what a view selects', () => {
  fc.assert(
    fc.property(
      pods,
      pods,
      fc.subarray(PATHS),
      fc.subarray(['metadata', 'spec', 'status']),
      (before, other, paths, changed) => {
        const now = {
          ...before,
          ...Object.fromEntries(changed.map((part) => [part, other[part]])),
        };
        const { shape } = Pods.select(...paths);
        expect(new Difference(now, before).touches(shape)).toBe(!agree(shape, now, before));
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

it('files each version by what its view shows, even where only an empty part has come or gone', () => {
  const edits = fc.array(fc.tuple(fc.constantFrom('spec', 'status'), pods), { maxLength: 6 });
  fc.assert(
    fc.property(pods, edits, selections, selections, (first, edits, mine, theirs) => {
      const held = union(mine, theirs);
      const index = projectorOf(held, mine).index((pod) => [JSON.stringify(pod)]);
      const store = new Store([index]);
      let stored = project(held, copy({ ...first, metadata: { name: 'a' } }));
      store.set(stored);
      for (const [section, other] of edits) {
        const previous = stored;
        stored = { ...previous, [section]: project(held, copy(other))[section] };
        store.set(stored, new Difference(stored, previous));
        expect(store.by(index, index(stored)[0])).toEqual([stored]);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
