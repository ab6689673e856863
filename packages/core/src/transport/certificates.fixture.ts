import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import * as x509 from '@peculiar/x509';

const DAY_MS = 86_400_000;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A certificate without key identifiers, signed by `issuer` or by itself. One with `ips` is a leaf. */
export async function issue(name, { issuer, keyOf, ips, lifeMs = DAY_MS } = {}) {
  const keys = keyOf?.keys ?? (await crypto.subtle.generateKey(ALGORITHM, true, ['sign']));
  const subject = `CN=${name}`;
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + lifeMs),
    extensions: [
      ips
        ? new x509.SubjectAlternativeNameExtension(ips.map((value) => ({ type: 'ip', value })))
        : new x509.BasicConstraintsExtension(true),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { keys, key, subject, cert: `${certificate.toString()}\n` };
}
