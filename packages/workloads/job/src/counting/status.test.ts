import { expect, it } from '@jest/globals';
import { job, NOW, pod } from '../objects.fixture.js';
import { ledgerOf } from './ledger.js';
import { statusOf } from './status.js';
import { tallyOf } from './tally.js';

const metadata = { ownerReferences: [{ uid: 'job', controller: true }] };

it.each([
  ['Running', 2],
  ['Succeeded', 1],
])('counts a %s pod once that a create finds already made', (phase, active) => {
  const subject = job({ completions: 9, parallelism: 3 });
  const tally = tallyOf(subject, [pod('late', phase, { metadata })]);
  const created = [pod('late', phase, { metadata }), pod('fresh', 'Pending', { metadata })];
  const ledger = ledgerOf(subject, tally, undefined);
  expect(statusOf(subject, { tally, ledger, created, now: NOW }).active).toBe(active);
});
