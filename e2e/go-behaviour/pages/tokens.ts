import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { ConfigMaps, Secrets, ServiceAccounts, timestamp } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import {
  CLUSTER_INFO,
  createBootstrapToken,
  createTokenSecret,
  publishClusterInfo,
} from '../../parity/credentials.fixture.js';
import { becomes, page, stays, touch } from '../page.js';

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
const KEY = privateKey.export({ type: 'pkcs1', format: 'pem' });

const { row } = page('tokens', {
  controllers: ['serviceaccount-token', 'bootstrapsigner'],
  prepare({ directory, tls }) {
    writeFileSync(`${directory}/short.key`, KEY);
    writeFileSync(`${directory}/with-key.crt`, `${tls.ca}\n${KEY}`);
    return [
      `--service-account-private-key-file=${directory}/short.key`,
      `--root-ca-file=${directory}/with-key.crt`,
    ];
  },
});

async function filledSecret({ cluster, namespace }) {
  const at = { namespace, name: 'robot' };
  await cluster.client.create(ServiceAccounts, { metadata: at });
  await createTokenSecret(cluster, at, at.name);
  return (await cluster.eventually(Secrets, at, ({ data }) => Boolean(data?.token))).data;
}

row('A service account key of 1024 bits', async (scene) => {
  const signature = atob((await filledSecret(scene)).token).split('.')[2];
  expect(Buffer.from(signature, 'base64url')).toHaveLength(1024 / 8);
});

row('A --root-ca-file that holds a private key', async (scene) => {
  expect(atob((await filledSecret(scene))['ca.crt'])).toContain(KEY);
});

row('A bootstrap token expires, and the cleaner is off', async ({ cluster }) => {
  const isSigned = async () =>
    'jws-kubeconfig-abcdef' in (await cluster.client.get(ConfigMaps, CLUSTER_INFO)).data;
  await publishClusterInfo(cluster);
  const expiresAt = Date.now() + 20_000;
  await createBootstrapToken(cluster, 'abcdef', { expiration: timestamp(expiresAt) });
  await becomes(isSigned, true);
  await eventually(() => Date.now() > expiresAt);
  await stays(isSigned, true);
  await touch(ConfigMaps, CLUSTER_INFO);
  await becomes(isSigned, false);
});
