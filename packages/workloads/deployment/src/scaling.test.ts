import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { boundsOf, MAX_INT32 } from './bounds.js';
import { deployment, family, moves, RECREATE, set } from './objects.fixture.js';
import { hasBeenScaled, scalingStep } from './scaling.js';

const sized = (name, size, available = size) => set(name, size, available, { sizedFor: [10, 13] });
const halfWay = [sized('a', 8), sized('new', 5, 0)];

it.each([
  ['makes no ReplicaSet', {}, [], ''],
  ['scales the only active one', { replicas: 4 }, [sized('a', 10), sized('new', 0)], 'a=4'],
  ['scales the current one from zero', {}, [sized('a', 0), sized('new', 0)], 'new=10'],
  ['or else the newest', {}, [sized('a', 0), sized('b', 0)], 'b=10'],
  ['leaves one of the right size alone', {}, [sized('new', 10)], ''],
  ['rewrites one whose annotation is stale', { replicas: 4 }, [sized('new', 4)], 'new=4'],
  ['empties old ones once the current one is whole', {}, [sized('a', 3), sized('new', 10)], 'a=0'],
  ['grows in proportion', { replicas: 15, surge: 3 }, halfWay, 'a=11 new=7'],
  ['shrinks in proportion', { replicas: 4, surge: 3 }, halfWay, 'a=4 new=3'],
  ['goes to zero without a surge', { replicas: 0, surge: 3 }, halfWay, 'a=0 new=0'],
  [
    'grows the newer of equals',
    { replicas: 11, surge: 2 },
    [sized('a', 6), sized('new', 6)],
    'a=6 new=7',
  ],
  [
    'shrinks the older of equals',
    { replicas: 9, surge: 2 },
    [sized('a', 6), sized('new', 6)],
    'a=5 new=6',
  ],
  [
    'keeps each within 32 bits',
    { replicas: MAX_INT32, surge: '100%' },
    halfWay,
    `a=${MAX_INT32} new=${MAX_INT32}`,
  ],
  ['only renews annotations for Recreate', { ...RECREATE, replicas: 4 }, halfWay, 'a=8 new=5'],
])('%s', (_what, spec, sets, expected) => {
  expect(moves(scalingStep(deployment(spec), family(...sets)))).toBe(expected);
});

it('sees a change of size only on an active ReplicaSet that recorded one', () => {
  const scaled = (one) => hasBeenScaled(deployment({ replicas: 4 }), family(one));
  expect([sized('a', 10), sized('a', 0), set('a', 10)].map(scaled)).toEqual([true, false, false]);
});

it('lands on the allowed total without passing it, whatever the annotations say', () => {
  const member = fc.tuple(fc.integer({ min: 1, max: 30 }), fc.nat(60));
  const property = fc.property(
    fc.nat(50),
    fc.nat(9),
    fc.array(member, { minLength: 2, maxLength: 5 }),
    (replicas, surge, members) => {
      const parent = deployment({ replicas, surge });
      const allowed = replicas && boundsOf(parent).maxTotal;
      const sets = members.map(([size, max], i) =>
        set(`s${i}`, size, size, { sizedFor: [99, max] }),
      );
      let sum = members.reduce((all, [size]) => all + size, 0);
      for (const resize of scalingStep(parent, family(...sets)).resizes) {
        const change = resize.replicas - resize.set.spec.replicas;
        sum += change;
        expect(resize.replicas).toBeGreaterThanOrEqual(0);
        if (change > 0) expect(sum).toBeLessThanOrEqual(allowed);
      }
      expect(sum).toBe(allowed);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
