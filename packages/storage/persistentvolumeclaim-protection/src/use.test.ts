import { expect, it } from '@jest/globals';
import { podOwning, uses } from './use.js';

const owner = { kind: 'Pod', name: 'web', uid: 'web-uid', controller: true };
const claim = { metadata: { namespace: 'shop', name: 'web-data', ownerReferences: [owner] } };
const NAMED = { name: 'any', persistentVolumeClaim: { claimName: 'web-data' } };
const EPHEMERAL = { name: 'data', ephemeral: {} };
const SHUT_DOWN = { deletionGracePeriodSeconds: 0 };

const pod = (volume, metadata = {}, nodeName = 'node') => ({
  metadata: { namespace: 'shop', name: 'web', uid: 'web-uid', ...metadata },
  spec: { nodeName, volumes: [{ name: 'other' }, volume] },
});

it.each([
  ['names it', pod(NAMED), true],
  ['names it and is shut down', pod(NAMED, SHUT_DOWN), true],
  ['names it but is unscheduled', pod(NAMED, {}, ''), false],
  ['names another', pod({ name: 'data', persistentVolumeClaim: { claimName: 'x' } }), false],
  ['has it as an ephemeral volume', pod(EPHEMERAL), true],
  ['has it and is shutting down', pod(EPHEMERAL, { deletionGracePeriodSeconds: 30 }), true],
  ['has it and is shut down', pod(EPHEMERAL, SHUT_DOWN), false],
  ['has it but is unscheduled', pod(EPHEMERAL, {}, ''), false],
  ['only has the name of its owner', pod(EPHEMERAL, { uid: 'later' }), false],
  ['owns it, with another ephemeral volume', pod({ ...EPHEMERAL, name: 'logs' }), false],
])('judges the use of a claim by a pod that %s', (_, candidate, expected) => {
  expect(uses(candidate, claim)).toBe(expected);
});

it('follows an owner only if it is a pod', () => {
  const ownerReferences = [{ ...owner, kind: 'StatefulSet' }];
  expect(podOwning(claim)).toEqual(['shop/web']);
  expect(podOwning({ metadata: { ...claim.metadata, ownerReferences } })).toEqual([]);
});
