import { expect, it } from '@jest/globals';
import { Secrets } from '@kcm/core';
import fc from 'fast-check';
import { Amounts } from './amounts.js';
import { pods } from './evaluators/pods.js';
import { Tally } from './tally.js';
import { nextUsed } from './used.js';

const secrets = (count) =>
  count === undefined ? undefined : Amounts.largestOf({ secrets: String(count) });

it.each([
  ['rises to the count', { stored: 1, total: 3 }, '3'],
  ['keeps a charge that the cache lacks', { stored: 3, total: 1 }, '3'],
  ['falls by what was released', { stored: 5, total: 1, released: 2 }, '3'],
  ['never falls below the count', { stored: 2, total: 2, released: 1 }, '2'],
  ['falls to what a live list shows', { stored: 5, total: 1, unseen: 1 }, '2'],
  ['is not raised by a live list', { stored: 2, total: 1, unseen: 4 }, '2'],
])('usage %s', (_name, { stored, total, released = 0, unseen }, expected) => {
  const usage = { total: secrets(total), released: secrets(released), unseen: secrets(unseen) };
  const used = nextUsed(secrets(stored), [{ names: ['secrets'], ...usage }]);
  expect(used.toList()).toEqual({ secrets: expected });
});

it('never falls below what exists, however the cache lags, and ends exact', () => {
  const step = fc.constantFrom('create', 'delete', 'deliver', 'reconcile');
  const property = fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
    const tally = new Tally(Secrets, { names: ['secrets'], scopes: [] });
    const [live, events] = [[], []];
    let used = secrets(0);
    const reconcile = () => {
      used = nextUsed(used, [{ names: ['secrets'], total: tally.total, released: tally.released }]);
      tally.released.clear();
    };
    for (const [i, step] of steps.entries()) {
      if (step === 'create') {
        used.addAll(secrets(1));
        live.push(`${i}`);
        events.push(() => tally.set({ metadata: { uid: `${i}` } }, 0));
      } else if (step === 'delete' && live.length > 0) {
        const uid = live.shift();
        events.push(() => tally.delete(uid));
      } else if (step === 'deliver') events.shift()?.();
      else reconcile();
      expect(Number(used.toList().secrets)).toBeGreaterThanOrEqual(live.length);
    }
    for (const deliver of events) deliver();
    reconcile();
    expect(used.toList()).toEqual({ secrets: String(live.length) });
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
});

it('names a pod whose charge is beyond arithmetic, and goes on counting the others', () => {
  const tally = new Tally(pods.view, { names: ['cpu'], scopes: [] });
  const pod = (name, cpu) => ({
    metadata: { namespace: 'here', name, uid: name },
    spec: { containers: [{ name: 'main', resources: { requests: { cpu } } }] },
  });
  tally.set(pod('odd', '1e5000'), 0);
  tally.set(pod('plain', '2'), 0);
  expect(tally.total.toList()).toEqual({ cpu: '2' });
  expect([...tally.problems.values()]).toEqual([expect.stringContaining('Pod here/odd')]);
  expect(tally.delete('odd')).toBe(true);
  expect(tally.problems.size).toBe(0);
});
