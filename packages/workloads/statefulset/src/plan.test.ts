import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { situation } from './objects.fixture.js';
import { BURST, planFor } from './plan.js';
import { awaitedOf, hasNeverStarted } from './replicas.js';

const PARALLEL = { podManagementPolicy: 'Parallel' };
const rolling = (rollingUpdate) => ({ updateStrategy: { type: 'RollingUpdate', rollingUpdate } });

function decide(...args) {
  const { missing, waits, mayScaleDown, ...deletions } = planFor(situation(...args));
  const steps = Object.entries(deletions).flatMap(([why, pods]) =>
    pods.map(({ metadata }) => `${why} ${metadata.name.slice(4)}`),
  );
  return [...missing.map((ordinal) => `create ${ordinal}`), ...steps].join(', ') || waits.join(' ');
}

describe('OrderedReady', () => {
  it.each([
    ['- - -', 'create 0'],
    ['new - new:failed', 'create 1'],
    ['new:pending - -', 'Waiting for web-0 to be running and ready.'],
    ['new:fresh - -', 'Waiting for web-0 to stay ready for minReadySeconds.'],
    ['new new:leaving -', 'Waiting for web-1 to terminate.'],
    ['new new:failed new:failed', 'finished 1'],
    ['old old old old old', 'condemned 4'],
    ['new new new new new:leaving', 'Waiting for web-4 to terminate.'],
    ['new new new new new:unready', 'condemned 4'],
    [
      'new new new new:unready new:unready',
      expect.stringContaining('web-4 and web-3 are both unavailable'),
    ],
    ['new new new new:unready new:pending', 'unstarted 4'],
    ['old old new', 'outdated 1'],
    ['old old bad:pending', 'unstarted 2'],
    ['old old bad:unready', expect.stringContaining('web-2 is outdated, but it has run')],
    ['old:unready old bad:pending', expect.stringContaining('Waiting for web-0')],
    ['new new new', ''],
  ])('with %s', (words, expected) => {
    expect(decide(words)).toEqual(expected);
  });

  it.each([
    ['has started', {}, { started: new Set(['uid-2']) }],
    ['is below the partition', rolling({ partition: 3 }), {}],
    ['is updated only on deletion', { updateStrategy: { type: 'OnDelete' } }, {}],
  ])('waits for a pending outdated pod that %s', (_what, spec, more) => {
    expect(decide('old old old:pending', spec, more)).toContain('Waiting for web-2');
  });

  it('says what holds an update back', () => {
    expect(decide('old old new', rolling({ partition: 2 }))).toContain(
      'holds back those below web-2',
    );
    expect(decide('old old new', { updateStrategy: { type: 'OnDelete' } })).toContain(
      'With OnDelete',
    );
  });
});

describe('Parallel', () => {
  it.each([
    ['- new:failed - old old:leaving', 'create 0, create 2, finished 1, condemned 3'],
    ['- old old', 'create 0'],
    ['old:unready old old', 'outdated 2'],
    ['old old new:fresh', 'Waiting for web-2 to stay ready for minReadySeconds.'],
    ['old:pending old:pending old:pending', 'outdated 2, unstarted 1, unstarted 0'],
  ])('with %s', (words, expected) => {
    expect(decide(words, PARALLEL)).toBe(expected);
  });

  it('plans one burst of any number of replicas', () => {
    expect(planFor(situation('-', { ...PARALLEL, replicas: 2 ** 31 - 1 })).missing).toHaveLength(
      BURST,
    );
  });
});

it.each([
  ['old old old', 2, true, 'outdated 2, outdated 1'],
  ['old old old', 2, false, 'outdated 2'],
  ['old old old', '66%', true, 'outdated 2'],
  ['old old old', '1%', true, 'outdated 2'],
  ['old old new:unready', 2, true, 'outdated 1'],
  ['old:unready old old', 1, true, expect.stringContaining('maxUnavailable allows 1')],
  ['old:unready old:unready old:unready', 1, true, 'outdated 2'],
])(
  'with %s and maxUnavailable %s, honoured: %s',
  (words, maxUnavailable, honoursMaxUnavailable, expected) => {
    expect(
      decide(words, { ...PARALLEL, ...rolling({ maxUnavailable }) }, { honoursMaxUnavailable }),
    ).toEqual(expected);
  },
);

it('never deletes a pod twice, below the partition for an update, or beyond maxUnavailable', () => {
  const states = ['', '', '', ':fresh', ':unready', ':pending', ':failed', ':leaving'];
  const word = fc.constantFrom('-', ...states.flatMap((state) => [`old${state}`, `new${state}`]));
  const property = fc.property(
    fc.array(word, { minLength: 1, maxLength: 6 }),
    fc.record({
      replicas: fc.nat(5),
      podManagementPolicy: fc.constantFrom('Parallel', 'OrderedReady'),
    }),
    fc.record({ partition: fc.nat(2), maxUnavailable: fc.integer({ min: 1, max: 3 }) }),
    (words, spec, update) => {
      const given = situation(
        words.join(' '),
        { ...spec, ...rolling(update) },
        { honoursMaxUnavailable: true },
      );
      const plan = planFor(given);
      const deleted = [...plan.finished, ...plan.condemned, ...plan.outdated, ...plan.unstarted];
      expect(new Set(deleted).size).toBe(deleted.length);
      expect(plan.missing.filter((ordinal) => given.pods.has(ordinal))).toEqual([]);
      const wanted = Array.from({ length: spec.replicas }, (_, ordinal) => given.pods.get(ordinal));
      const isUp = (pod) => pod && !awaitedOf(pod, given);
      if (wanted.some((pod) => isUp(pod) && deleted.includes(pod))) {
        expect(
          wanted.filter((pod) => !isUp(pod) || deleted.includes(pod)).length,
        ).toBeLessThanOrEqual(update.maxUnavailable);
      }
      expect(
        wanted
          .slice(0, update.partition)
          .filter((pod) => deleted.includes(pod) && !plan.finished.includes(pod)),
      ).toEqual([]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

it.each([
  [{}, true],
  [{ containerStatuses: [{ restartCount: 0, state: { waiting: {} } }] }, true],
  [{ phase: 'Running' }, false],
  [{ initContainerStatuses: [{ restartCount: 0, state: { terminated: {} } }] }, false],
  [{ containerStatuses: [{ restartCount: 0, state: { running: {} } }] }, false],
  [{ containerStatuses: [{ restartCount: 0, lastState: { terminated: {} } }] }, false],
  [{ containerStatuses: [{ restartCount: 1, state: { waiting: {} } }] }, false],
])('tells from %j whether a pending pod has never started', (status, expected) => {
  expect(hasNeverStarted({ status: { phase: 'Pending', ...status } })).toBe(expected);
});
