import { expect, it } from '@jest/globals';
import { controllerIn } from './relations.js';

const owner = { metadata: { namespace: 'a', name: 'web', uid: '1' } };
const owners = {
  get: ({ namespace, name }) => (namespace === 'a' && name === 'web' ? owner : undefined),
};

it.each([
  ['its controller', 'a', { uid: '1', controller: true }, owner],
  ['nothing for an earlier owner of that name', 'a', { uid: '0', controller: true }, undefined],
  ['nothing for an owner that does not control it', 'a', { uid: '1' }, undefined],
  ['nothing in another namespace', 'b', { uid: '1', controller: true }, undefined],
])('finds %s', (_what, namespace, reference, expected) => {
  const dependent = { metadata: { namespace, ownerReferences: [{ name: 'web', ...reference }] } };
  expect(controllerIn(owners, dependent)).toBe(expected);
});
