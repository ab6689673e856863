import { expect, it } from '@jest/globals';
import { newlyActive } from './newly-active.js';
import { ago, pod } from './objects.fixture.js';

const ownedBy = (...uids) => ({ ownerReferences: uids.map((uid) => ({ uid, controller: true })) });

it.each([
  ['is counted already', pod('counted')],
  ['has ended', pod('late', { phase: 'Failed' })],
  ['is terminating', pod('late', { metadata: { deletionTimestamp: ago(0) } })],
  ['has been released', pod('late', { metadata: ownedBy() })],
  ['another owner has adopted', pod('late', { metadata: ownedBy('other') })],
])('leaves out the pod of an earlier create that %s', (_what, earlier) => {
  const fresh = pod('fresh', { phase: 'Pending' });
  const owner = { metadata: { uid: 'set' } };
  expect(newlyActive(owner, [earlier, fresh], [pod('counted')])).toEqual([fresh]);
});
