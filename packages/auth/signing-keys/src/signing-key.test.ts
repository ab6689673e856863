import { generateKeyPairSync } from 'node:crypto';
import { expect, it } from '@jest/globals';
import { parseSigningKey } from './signing-key.js';

const rsa = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
const ec = (namedCurve) => generateKeyPairSync('ec', { namedCurve }).privateKey;
const p256 = ec('P-256');
const pem = (key, type, options) => key.export({ type, format: 'pem', ...options });
const locked = { cipher: 'aes-128-cbc', passphrase: 'secret' };
/** What `openssl ecparam -genkey` writes before the key. */
const PARAMETERS = '-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n';

it.each([
  ['RSA in PKCS #1', rsa, pem(rsa, 'pkcs1')],
  ['RSA in PKCS #8', rsa, pem(rsa, 'pkcs8')],
  ['ECDSA in SEC 1', p256, pem(p256, 'sec1')],
  ['ECDSA in PKCS #8', p256, pem(p256, 'pkcs8')],
  ['ECDSA after its parameters', p256, PARAMETERS + pem(p256, 'sec1')],
  ['a key after text', rsa, `Bag Attributes\n    localKeyID: 01\n${pem(rsa, 'pkcs8')}`],
  ['a key with CRLF', rsa, pem(rsa, 'pkcs1').replaceAll('\n', '\r\n')],
])('reads %s', (_, key, text) => {
  expect(parseSigningKey(text).key.equals(key)).toBe(true);
});

it.each([
  ['P-256', 256],
  ['P-384', 384],
  ['P-521', 512],
])('hashes for %s with %i bits', (namedCurve, bits) => {
  expect(parseSigningKey(pem(ec(namedCurve), 'sec1')).algorithm).toMatchObject({
    namedCurve,
    hash: `SHA-${bits}`,
  });
});

it.each([
  ['it holds no PEM private key', PARAMETERS],
  ['its key is encrypted', pem(rsa, 'pkcs8', locked)],
  ['its key is encrypted', pem(rsa, 'pkcs1', locked)],
  ['its private key is damaged', pem(rsa, 'pkcs1').slice(0, 300)],
  ['its key is secp256k1', pem(ec('secp256k1'), 'sec1')],
  ['its key is ed448', pem(generateKeyPairSync('ed448').privateKey, 'pkcs8')],
])('says that %s', (reason, text) => {
  expect(() => parseSigningKey(text)).toThrow(reason);
});
