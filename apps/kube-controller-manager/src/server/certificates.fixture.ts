import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import * as x509 from '@peculiar/x509';

const DAY_MS = 86_400_000;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A certificate, signed by `issuer` or by itself. `cert` has the chain, less the root. */
export async function issue(
  name,
  {
    issuer = undefined,
    groups = [],
    isAuthority = false,
    usage = 'clientAuth',
    lifeMs = DAY_MS,
  } = {},
) {
  const { privateKey, publicKey } = await crypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  const subject = [...groups.map((group) => ({ O: [group] })), { CN: [name] }];
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    publicKey,
    signingKey: issuer?.privateKey ?? privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + lifeMs),
    extensions: [
      isAuthority
        ? new x509.BasicConstraintsExtension(true)
        : new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage[usage]]),
    ],
  });
  const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' });
  const alone = `${certificate.toString()}\n`;
  return {
    key,
    privateKey,
    subject,
    alone,
    cert: alone + (issuer?.issuer ? issuer.cert : ''),
    issuer,
  };
}
