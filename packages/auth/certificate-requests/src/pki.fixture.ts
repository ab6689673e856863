import 'reflect-metadata';
import { generateKeyPairSync, webcrypto } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';

export { x509 };

const DAY_MS = 86_400_000;

/** `type` is `RSA`, `RSA-PSS` (an RSA key that signs in that way), `Ed25519` or a curve. */
export async function makeKeys(type = 'P-256') {
  const isRsa = type.startsWith('RSA');
  const { privateKey, publicKey } = isRsa
    ? generateKeyPairSync('rsa', { modulusLength: 2048 })
    : generateKeyPairSync(type === 'Ed25519' ? 'ed25519' : 'ec', { namedCurve: type });
  const name = { RSA: 'RSASSA-PKCS1-v1_5', 'RSA-PSS': type, Ed25519: type }[type] ?? 'ECDSA';
  const algorithm = { name, namedCurve: type, hash: 'SHA-256', saltLength: 32 };
  const imported = (format, key, usage) =>
    webcrypto.subtle.importKey(
      format,
      key.export({ type: format, format: 'der' }),
      algorithm,
      true,
      [usage],
    );
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    signingAlgorithm: algorithm,
    keys: {
      privateKey: await imported('pkcs8', privateKey, 'sign'),
      publicKey: await imported('spki', publicKey, 'verify'),
    },
  };
}

/** An authority in `NAME.crt` and `NAME.key` of a directory. */
export async function writeAuthority(directory, name, { type, lifeMs = 3650 * DAY_MS } = {}) {
  const { key, ...signing } = await makeKeys(type);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...signing,
    name: [{ O: [{ utf8String: 'Zürich' }] }, { CN: [{ utf8String: name }] }],
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + lifeMs),
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      await x509.SubjectKeyIdentifierExtension.create(signing.keys.publicKey),
    ],
  });
  const cert = `${certificate.toString('pem')}\n`;
  const [certFile, keyFile] = ['crt', 'key'].map((ending) => join(directory, `${name}.${ending}`));
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  return { cert, key, certFile, keyFile };
}

/** `subject` is a list such as `[{ CN: ['a'] }]`, and `names` one such as `[{ type: 'dns', value: 'a' }]`. */
export async function makeRequest(subject, { names, extensions = [], type } = {}) {
  const { key, ...signing } = await makeKeys(type);
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    ...signing,
    name: subject,
    extensions: [
      ...(names ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ...extensions,
    ],
  });
  return { key, request: btoa(`${request.toString('pem')}\n`) };
}

export const nodeSubject = (name) => [{ O: ['system:nodes'] }, { CN: [`system:node:${name}`] }];
