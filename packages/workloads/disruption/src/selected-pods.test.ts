import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SelectedPods } from './selected-pods.js';

const change = fc.record({
  name: fc.constantFrom('a', 'b', 'c', 'd'),
  state: fc.constantFrom('ready', 'unready', 'terminating', 'gone'),
  owner: fc.constantFrom('x', 'y', undefined),
});
const podOf = ({ name, state, owner }) => ({
  metadata: {
    name,
    deletionTimestamp: state === 'terminating' ? 'now' : undefined,
    ownerReferences: owner && [{ uid: owner, controller: true }],
  },
  status: { conditions: [{ type: 'Ready', status: state === 'unready' ? 'False' : 'True' }] },
});

it('agrees after any changes with a count of the pods that are left', () => {
  fc.assert(
    fc.property(fc.array(change, { maxLength: 30 }), (changes) => {
      const pods = new SelectedPods([]);
      for (const one of changes) pods.set(one.name, one.state === 'gone' ? undefined : podOf(one));
      const left = [...new Map(changes.map((one) => [one.name, one])).values()].filter(
        ({ state }) => state !== 'gone',
      );
      const named = (state) => left.filter((one) => one.state === state).map(({ name }) => name);
      expect({
        size: pods.size,
        healthy: pods.countHealthy(['a']),
        unready: pods.unready.map(({ metadata }) => metadata.name).sort(),
        hasUnmanaged: pods.hasUnmanaged,
        owners: pods.representatives.map(({ metadata }) => metadata.ownerReferences[0].uid).sort(),
      }).toEqual({
        size: left.length,
        healthy: named('ready').filter((name) => name !== 'a').length,
        unready: named('unready').sort(),
        hasUnmanaged: left.some(({ owner }) => !owner),
        owners: [...new Set(left.flatMap(({ owner }) => owner ?? []))].sort(),
      });
    }),
    { seed: 1 },
  );
});
