import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import {
  checkServerIdentity,
  createSecureContext,
  type PeerCertificate,
  type SecureContext,
} from 'node:tls';
import { messageOf } from '../telemetry/message-of.js';
import { readMaterial, type ClientCertificate, type Material } from './cluster-config.js';
import { ConfigError } from './errors.js';

const CERTIFICATE = /-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----[^-]+-----END [A-Z\d ]+-----/g;
/** Where Debian, Red Hat, SUSE and Alpine keep the machine's authorities. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** Certificates in PEM, or `undefined` for those that Node comes with. */
export type Authorities = string[] | undefined;
type Handshake<T> = (authorities: Authorities) => Promise<T>;

/** A peer's certificate failed verification. */
export class UntrustedError extends Error {}

/** Whom we trust, as Go does: any certificate in the bundle, whether a root, an intermediate or the server's own. */
export class Trust {
  #lastRead?: X509Certificate[];

  constructor(private readonly ca: Material | undefined) {}

  toServer<T>(handshake: Handshake<T>): Promise<T> {
    return firstTrusted(this.ca ? this.#configured() : publicAuthorities(), handshake);
  }

  /** kubectl holds a proxy to the cluster's authority, and other clients to the public ones. */
  toProxy<T>(handshake: Handshake<T>): Promise<T> {
    return firstTrusted(this.#configuredThenPublic(), handshake);
  }

  async *#configuredThenPublic(): AsyncIterable<Authorities> {
    if (this.ca) yield* this.#configured();
    yield* publicAuthorities();
  }

  /**
   * Of several authorities with one name, as a rotation leaves, OpenSSL tries only the first that
   * key identifiers do not rule out. So each of those is then offered alone.
   */
  async *#configured(): AsyncIterable<Authorities> {
    const all = await this.#read();
    yield all.map(String);
    for (const one of all) {
      if (all.some((other) => other !== one && other.subject === one.subject)) yield [String(one)];
    }
  }

  async #read(): Promise<X509Certificate[]> {
    try {
      const found = certificatesIn((await readMaterial(this.ca, 'certificate authority')) ?? '');
      if (found.length > 0) return (this.#lastRead = found);
      throw new ConfigError('the certificate authority file holds no PEM certificate');
    } catch (error) {
      // The file may be in the middle of being replaced.
      if (this.#lastRead) return this.#lastRead;
      throw error;
    }
  }
}

/** Node ignores the machine's own authorities, which is where a company puts its. */
async function* publicAuthorities(): AsyncIterable<Authorities> {
  yield undefined;
  const chosen = process.env.SSL_CERT_FILE;
  for (const path of chosen ? [chosen] : SYSTEM_BUNDLES) {
    const found = certificatesIn(await readFile(path, 'utf8').catch(() => ''));
    if (found.length === 0) continue;
    yield found.map(String);
    return;
  }
}

/** Node would drop everything after a block that it cannot read. */
function certificatesIn(bundle: string): X509Certificate[] {
  return [...bundle.matchAll(CERTIFICATE)].flatMap(([pem]) => {
    try {
      return [new X509Certificate(pem)];
    } catch {
      return [];
    }
  });
}

async function firstTrusted<T>(
  candidates: AsyncIterable<Authorities>,
  handshake: Handshake<T>,
): Promise<T> {
  let first: unknown;
  for await (const authorities of candidates) {
    try {
      return await handshake(authorities);
    } catch (error) {
      if (!(error instanceof UntrustedError)) throw error;
      first ??= error;
    }
  }
  throw first;
}

export function contextFor(ca: Authorities, own?: ClientCertificate): SecureContext {
  try {
    return createSecureContext({ ca, allowPartialTrustChain: ca !== undefined, ...own });
  } catch (cause) {
    const problem = `the client certificate and key are unusable: ${messageOf(cause)}`;
    throw new ConfigError(problem, { cause });
  }
}

/** Some releases of Node take an IPv6 address for a domain name, and so find it in no certificate. */
export function checkIdentity(host: string, peer: PeerCertificate): Error | undefined {
  if (!isIP(host)) return checkServerIdentity(host, peer);
  if (new X509Certificate(peer.raw).checkIP(host) !== undefined) return undefined;
  return new Error(`it is for ${peer.subjectaltname ?? 'no address'}, and not for ${host}`);
}
