import { generateKeyPairSync, verify } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { serviceAccountTokenController } from './controller.js';
import { readTokenKey, signToken } from './token.js';

const directory = mkdtempSync(join(tmpdir(), 'kcm-token-'));
afterAll(() => rmSync(directory, { recursive: true }));

function writeKey(type, options) {
  const { privateKey, publicKey } = generateKeyPairSync(type, options);
  const keyFile = join(directory, 'sa.key');
  writeFileSync(keyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  return { keyFile, publicKey };
}

it.each([
  ['RS256', 'rsa', { modulusLength: 2048 }],
  ['ES256', 'ec', { namedCurve: 'P-256' }],
  ['ES384', 'ec', { namedCurve: 'P-384' }],
  ['ES512', 'ec', { namedCurve: 'P-521' }],
])('signs with %s', async (alg, type, options) => {
  const { keyFile, publicKey } = writeKey(type, options);
  const account = { metadata: { namespace: 'shop', name: 'robot', uid: '1' } };
  const token = await signToken(account, 'secret', await readTokenKey(keyFile));
  const [header, claims, signature] = token.split('.');
  expect(JSON.parse(Buffer.from(header, 'base64url').toString()).alg).toBe(alg);
  const key = { key: publicKey, dsaEncoding: 'ieee-p1363' };
  const signed = Buffer.from(`${header}.${claims}`);
  expect(verify(`sha${alg.slice(2)}`, signed, key, Buffer.from(signature, 'base64url'))).toBe(true);
});

it('runs only with a key, and refuses one that is too short', async () => {
  expect(serviceAccountTokenController.isEnabled).toBe(false);
  const { keyFile } = writeKey('rsa', { modulusLength: 1024 });
  await expect(serviceAccountTokenController.with({ keyFile }).validate()).rejects.toThrow(
    'has 1024 bits',
  );
});

it('refuses a key whose tokens the apiserver would not accept', async () => {
  await expect(readTokenKey(writeKey('ed25519').keyFile)).rejects.toThrow('RSA or ECDSA');
});
