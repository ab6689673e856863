import { KeyObject } from 'node:crypto';
import { isIP, isIPv6 } from 'node:net';

const HOUR_MS = 3_600_000;
const LIFE_MS = 365 * 24 * HOUR_MS;
/** An elliptic key takes a millisecond to make, where RSA takes hundreds. */
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A serving certificate for these DNS names and IP addresses, good for a year. */
export async function selfSigned(hosts: readonly string[], now: number): Promise<KeyPair> {
  // The library stays in memory for good, so a manager that is given a certificate never loads it.
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const keys = await crypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=localhost@${Math.floor(now / 1000)}`,
    keys,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(now - HOUR_MS),
    notAfter: new Date(now + LIFE_MS),
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        hosts.map((host) => ({ type: isIP(host) ? 'ip' : 'dns', value: spelled(host) })),
      ),
    ],
  });
  return {
    cert: `${certificate.toString()}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** The library misreads an IPv6 address with a zone or a dotted ending. A URL spells it with neither. */
function spelled(host: string): string {
  return isIPv6(host) ? new URL(`http://[${host.replace(/%.*/, '')}]`).hostname.slice(1, -1) : host;
}
