import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import forge from 'node-forge';

const DAY_MS = 86_400_000;
const AUTHORITY_NAME = 'envtest-ca';
const ALT_NAME = { dns: 2, ip: 7 };

/** A certificate and its private key, in PEM. Node's TLS servers take it as it is. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A new certificate authority. */
export async function makeAuthority(): Promise<KeyPair> {
  const key = await makeKey();
  const extensions = [
    { name: 'basicConstraints', cA: true, critical: true },
    { name: 'keyUsage', keyCertSign: true, digitalSignature: true, critical: true },
  ];
  return { key, cert: sign(key, key, subject(AUTHORITY_NAME), extensions) };
}

/** A certificate for a server on 127.0.0.1, ::1 or localhost. */
export async function servingPair(authority: KeyPair): Promise<KeyPair> {
  const key = await makeKey();
  const altNames = [
    ...['localhost', 'kubernetes'].map((value) => ({ type: ALT_NAME.dns, value })),
    ...['127.0.0.1', '::1'].map((ip) => ({ type: ALT_NAME.ip, ip })),
  ];
  const extensions = [
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ];
  return { key, cert: sign(authority.key, key, subject('localhost'), extensions) };
}

/** A certificate that the apiserver reads as this user in these groups. */
export async function clientPair(
  authority: KeyPair,
  user: string,
  groups: readonly string[],
): Promise<KeyPair> {
  const key = await makeKey();
  const extensions = [{ name: 'extKeyUsage', clientAuth: true }];
  return { key, cert: sign(authority.key, key, subject(user, groups), extensions) };
}

/** A new private key, in PEM. */
export async function makeKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  return privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
}

function subject(name: string, groups: readonly string[] = []): forge.pki.CertificateField[] {
  // forge's types call this a class, but it reads the field as the type of string.
  const valueTagClass = forge.asn1.Type.UTF8 as unknown as forge.asn1.Class;
  return [
    ...groups.map((value) => ({ shortName: 'O', value, valueTagClass })),
    { shortName: 'CN', value: name, valueTagClass },
  ];
}

function sign(
  issuerKey: string,
  key: string,
  names: forge.pki.CertificateField[],
  extensions: object[],
): string {
  const { pki, md } = forge;
  const { n, e } = pki.privateKeyFromPem(key);
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.setRsaPublicKey(n, e);
  // DER wants a positive number with no leading zero.
  certificate.serialNumber = `01${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() + 365 * DAY_MS);
  certificate.setSubject(names);
  certificate.setIssuer(subject(AUTHORITY_NAME));
  certificate.setExtensions(extensions);
  certificate.sign(pki.privateKeyFromPem(issuerKey), md.sha256.create());
  return pki.certificateToPem(certificate).replaceAll('\r', '');
}
