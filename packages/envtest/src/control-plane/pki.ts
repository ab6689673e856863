import { createPrivateKey, generateKeyPair, KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import type { Extension, JsonNameParams } from '@peculiar/x509';

const DAY_MS = 86_400_000;
const AUTHORITY_NAME = 'envtest-ca';
/** An elliptic key takes a millisecond to make, where RSA takes hundreds. */
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A certificate and its private key, in PEM. Node's TLS servers take it as it is. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A new certificate authority. */
export async function makeAuthority(): Promise<KeyPair> {
  const { BasicConstraintsExtension, KeyUsageFlags, KeyUsagesExtension } = await x509();
  return issue(undefined, subject(AUTHORITY_NAME), [
    new BasicConstraintsExtension(true, undefined, true),
    new KeyUsagesExtension(KeyUsageFlags.keyCertSign | KeyUsageFlags.digitalSignature, true),
  ]);
}

/** A certificate for a server on 127.0.0.1, ::1 or localhost. */
export async function servingPair(authority: KeyPair): Promise<KeyPair> {
  const { ExtendedKeyUsage, ExtendedKeyUsageExtension, SubjectAlternativeNameExtension } =
    await x509();
  return issue(authority, subject('localhost'), [
    new ExtendedKeyUsageExtension([ExtendedKeyUsage.serverAuth]),
    new SubjectAlternativeNameExtension([
      ...['localhost', 'kubernetes'].map((value) => ({ type: 'dns' as const, value })),
      ...['127.0.0.1', '::1'].map((value) => ({ type: 'ip' as const, value })),
    ]),
  ]);
}

/** A certificate that the apiserver reads as this user in these groups. */
export async function clientPair(
  authority: KeyPair,
  user: string,
  groups: readonly string[],
): Promise<KeyPair> {
  const { ExtendedKeyUsage, ExtendedKeyUsageExtension } = await x509();
  return issue(authority, subject(user, groups), [
    new ExtendedKeyUsageExtension([ExtendedKeyUsage.clientAuth]),
  ]);
}

/** A new RSA key, in PEM, as clusters have for signing service account tokens. */
export async function makeKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

/** A test that only connects to a shared cluster never loads it. */
async function x509() {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

/** The library would read escapes and a leading `#` in a plain string. */
function subject(name: string, groups: readonly string[] = []): JsonNameParams {
  return [...groups.map((utf8String) => ({ O: [{ utf8String }] })), { CN: [{ utf8String: name }] }];
}

/** Without an authority, the certificate signs itself. */
async function issue(
  authority: KeyPair | undefined,
  names: JsonNameParams,
  extensions: Extension[],
): Promise<KeyPair> {
  const { Name, X509CertificateGenerator } = await x509();
  const { privateKey, publicKey } = await crypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  const signer = createPrivateKey(authority?.key ?? key).export({ type: 'pkcs8', format: 'der' });
  const certificate = await X509CertificateGenerator.create({
    subject: new Name(names),
    issuer: new Name(subject(AUTHORITY_NAME)),
    publicKey,
    signingKey: await crypto.subtle.importKey('pkcs8', signer, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
    extensions,
  });
  return { key, cert: `${certificate.toString()}\n` };
}
