import { expect, test } from '@jest/globals';
import { wasOvertaken } from './late-pods.js';

const pod = (name, metadata = {}) => ({
  kind: 'Pod',
  metadata: { name, uid: name, ownerReferences: [{ uid: 'set' }], ...metadata },
});
const set = (generation, uid = 'set') => ({ kind: 'ReplicaSet', metadata: { uid, generation } });
const deletion = (name) => ({ before: pod(name), after: pod(name, { deletionTimestamp: 'now' }) });

test.each([
  ['its owner has a new spec', { before: set(1), after: set(2) }, true],
  ['its namesake was deleted', deletion('a'), true],
  ['its owner has only a new status', { before: set(1), after: set(1) }, false],
  ['another owner has a new spec', { before: set(1, 'other'), after: set(2, 'other') }, false],
  ['another pod was deleted', deletion('b'), false],
  ['a pod of another name was made in its place', { after: pod('b') }, false],
])('whether a late pod is excused when %s', (_, meanwhile, isExcused) => {
  expect(wasOvertaken({ object: pod('a') }, [meanwhile])).toBe(isExcused);
});
