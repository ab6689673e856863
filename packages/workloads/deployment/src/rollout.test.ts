import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { boundsOf, MAX_INT32 } from './bounds.js';
import { deployment, family, moves, RECREATE, set } from './objects.fixture.js';
import { rolloutStep } from './rollout.js';

const step = (spec, sets, livePod) => rolloutStep(deployment(spec), family(...sets), () => livePod);

it.each([
  ['rounds surge up and unavailability down', {}, 13, 8],
  ['lets one pod go when both round to zero', { surge: 0, unavailable: '5%' }, 10, 9],
  ['never asks for fewer than none', { surge: 1, unavailable: 99 }, 11, 0],
  ['gives Recreate no slack', RECREATE, 10, 10],
  [
    'does not overflow',
    { replicas: MAX_INT32, surge: '100%', unavailable: 0 },
    2 * MAX_INT32,
    MAX_INT32,
  ],
])('%s', (_what, spec, maxTotal, minAvailable) => {
  expect(boundsOf(deployment(spec))).toMatchObject({ maxTotal, minAvailable });
});

it.each([
  ['starts at full size', {}, [], 'create=10'],
  ['starts at the largest size', { replicas: MAX_INT32 }, [], `create=${MAX_INT32}`],
  ['starts within the surge', {}, [set('a', 10)], 'create=3'],
  ['starts empty when the surge is used up', {}, [set('a', 8), set('b', 6, 0)], 'create=0'],
  ['removes what unavailability allows', {}, [set('a', 10), set('new', 3, 0)], 'a=8'],
  ['grows into the room that this makes', {}, [set('a', 8), set('new', 3, 0)], 'new=5'],
  ['then waits', {}, [set('a', 8), set('new', 5, 0)], ''],
  ['does not count pods that are about to go', {}, [set('a', 8, 10), set('new', 5, 0)], ''],
  ['removes unavailable pods first', {}, [set('a', 8), set('b', 5, 0), set('new', 0)], 'b=0'],
  ['removes the oldest next', {}, [set('a', 3), set('b', 5), set('new', 5)], 'a=0 b=3'],
  ['keeps old pods that may recover', {}, [set('a', 10, 0), set('new', 3, 0)], 'a=8'],
  ['shrinks a ReplicaSet that is too large', {}, [set('new', 12)], 'new=10'],
  ['does not regrow one that is still shrinking', {}, [set('a', 5), set('new', 5, 10)], ''],
  ['Recreate stops every old pod', RECREATE, [set('a', 3), set('b', 7)], 'a=0 b=0'],
  ['Recreate waits for their status', RECREATE, [set('a', 0, 0, { status: { replicas: 1 } })], ''],
  [
    'Recreate waits while pods may yet be made',
    RECREATE,
    [set('a', 0, 0, { metadata: { generation: 2 } })],
    '',
  ],
  ['Recreate then starts at full size', RECREATE, [set('a', 0)], 'create=10'],
])('%s', (_what, spec, sets, expected) => {
  expect(moves(step(spec, sets))).toBe(expected);
});

it('names the pod that Recreate waits for', () => {
  expect(step(RECREATE, [set('a', 0)], 'a-1')).toEqual({
    why: 'Recreate waits for the old pod a-1 to end.',
  });
});

/** A cluster whose pods and statuses each move only when told to. */
function simulation(spec) {
  const { replicas, maxTotal, minAvailable } = boundsOf(deployment(spec));
  const state = { a: { size: replicas, up: replicas, reported: replicas } };
  let target = 'b';
  const sum = (count) => Object.values(state).reduce((all, one) => all + count(one), 0);
  const each = (change) => (name) => state[name] && change(state[name]);
  const act = {
    delete: each((one) => (one.up = Math.min(one.up, one.size))),
    ready: each((one) => (one.up += Number(one.up < one.size))),
    report: each((one) => (one.reported = one.up)),
    retarget: (name) => (target = name),
    decide() {
      const sets = Object.entries(state).map(([name, { size, reported }]) =>
        set(name, size, reported),
      );
      const current = sets.find(({ metadata }) => metadata.name === target);
      const next = rolloutStep(
        deployment(spec),
        { current, old: sets.filter((one) => one !== current) },
        () => undefined,
      );
      if (next.create !== undefined) state[target] = { size: next.create, up: 0, reported: 0 };
      for (const resize of next.resizes ?? [])
        state[resize.set.metadata.name].size = resize.replicas;
      expect(sum(({ size }) => size)).toBeLessThanOrEqual(maxTotal);
      expect(sum(({ size, up }) => Math.min(size, up))).toBeGreaterThanOrEqual(minAvailable);
    },
  };
  return {
    act,
    isDone: () => state[target]?.up === replicas && sum(({ size }) => size) === replicas,
  };
}

it('stays within its bounds and ends, through rollovers, undos and lagging statuses', () => {
  const amount = fc.oneof(
    fc.nat(4),
    fc.nat(100).map((percent) => `${percent}%`),
  );
  const specs = fc.record({
    replicas: fc.integer({ min: 1, max: 12 }),
    surge: amount,
    unavailable: amount,
  });
  const verbs = ['delete', 'ready', 'report', 'retarget', 'decide', 'decide'];
  const names = ['a', 'b', 'c'];
  const events = fc.array(fc.tuple(fc.constantFrom(...verbs), fc.constantFrom(...names)), {
    minLength: 60,
    maxLength: 120,
  });
  const property = fc.property(specs, events, (spec, script) => {
    const { act, isDone } = simulation(spec);
    for (const [verb, name] of script) act[verb](name);
    for (let round = 0; round < 60 && !isDone(); round++) {
      for (const verb of ['decide', 'delete', 'ready', 'report']) names.forEach(act[verb]);
    }
    expect(isDone()).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
