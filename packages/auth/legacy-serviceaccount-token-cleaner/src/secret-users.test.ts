import { expect, it } from '@jest/globals';
import { usesSecret } from './secret-users.js';

const secretRef = { name: 'token' };
const volumes = [
  { secret: { secretName: 'token' } },
  { azureFile: { secretName: 'token' } },
  { projected: { sources: [{ configMap: { name: 'other' } }, { secret: secretRef }] } },
  { csi: { nodePublishSecretRef: secretRef } },
  ...['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'].map((type) => ({
    [type]: { secretRef },
  })),
];

it.each([
  { imagePullSecrets: [secretRef] },
  ...volumes.map((volume) => ({ volumes: [volume] })),
  ...['containers', 'initContainers', 'ephemeralContainers'].flatMap((list) => [
    { [list]: [{ env: [{}, { valueFrom: { secretKeyRef: secretRef } }] }] },
    { [list]: [{}, { envFrom: [{ secretRef }] }] },
  ]),
])('finds the Secret in %j', (spec) => {
  expect([usesSecret({ spec }, 'token'), usesSecret({ spec }, 'other')]).toEqual([true, false]);
});
