import { expect, it } from '@jest/globals';
import { claimsNeededBy } from './claims.js';

const volumes = [
  { name: 'tmp', ephemeral: {} },
  { persistentVolumeClaim: { claimName: 'data' } },
  {},
];

it.each([
  ['is pending', {}, 'Pending', ['shop/web-tmp']],
  ['has finished', {}, 'Succeeded', []],
  ['is being deleted', { deletionTimestamp: 'now' }, 'Running', []],
])('names the claims of a pod that %s', (_name, metadata, phase, expected) => {
  const pod = {
    metadata: { namespace: 'shop', name: 'web', ...metadata },
    spec: { volumes },
    status: { phase },
  };
  expect(claimsNeededBy(pod)).toEqual(expected);
});
