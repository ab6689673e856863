import { X509Certificate } from 'node:crypto';
import type { DetailedPeerCertificate, TLSSocket } from 'node:tls';
import { ConfigError } from '@kcm/core';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** OpenSSL's word for a chain that is sound, and ends at a trusted authority that is not a root. */
const ENDS_AT_AN_INTERMEDIATE = 'UNABLE_TO_GET_ISSUER_CERT';

export interface ClientCertificate {
  readonly commonName: string;
  readonly organizations: readonly string[];
  /** Whether it is valid now, and one of these authorities stands behind it. */
  isIssuedBy(authorities: readonly X509Certificate[]): boolean;
}

export function parseAuthorities(pem: string, source: string): X509Certificate[] {
  try {
    const blocks = pem.match(PEM_CERTIFICATE) ?? [pem];
    return blocks.map((block) => new X509Certificate(block));
  } catch (cause) {
    throw new ConfigError(`${source} is not a bundle of PEM certificates`, { cause });
  }
}

/**
 * The certificate that a client showed, if any. OpenSSL has checked it against every authority at
 * once, at the handshake. What is left is to tell whose it is, and whether it has expired since.
 */
export function clientCertificate(socket: TLSSocket, now: number): ClientCertificate | undefined {
  const peer = socket.getPeerCertificate(true) as Partial<DetailedPeerCertificate> | null;
  if (!peer?.raw) return undefined;
  const isSound =
    socket.authorized || String(socket.authorizationError) === ENDS_AT_AN_INTERMEDIATE;
  const { CN = [], O = [] } = (peer.subject ?? {}) as Partial<Record<string, string | string[]>>;
  return {
    commonName: [CN].flat().at(-1) ?? '',
    organizations: [O].flat(),
    isIssuedBy: (authorities) => isSound && leadsTo(chainOf(peer), authorities, now),
  };
}

function chainOf(leaf: Partial<DetailedPeerCertificate>): X509Certificate[] {
  const links = new Set([leaf]);
  // A root is its own issuer, which ends the loop.
  for (const { issuerCertificate } of links) if (issuerCertificate) links.add(issuerCertificate);
  return [...links].flatMap(({ raw }) => (raw ? [new X509Certificate(raw)] : []));
}

function leadsTo(
  [certificate, ...rest]: readonly X509Certificate[],
  authorities: readonly X509Certificate[],
  now: number,
): boolean {
  if (!certificate || now > Date.parse(certificate.validTo)) return false;
  const signedIt = (issuer: X509Certificate): boolean =>
    certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
  if (authorities.some(signedIt)) return true;
  const [next] = rest;
  return next !== undefined && next.ca && signedIt(next) && leadsTo(rest, authorities, now);
}
