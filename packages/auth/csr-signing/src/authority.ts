import { X509Certificate } from 'node:crypto';
import { messageOf, readTextFile, type Logger } from '@kcm/core';
import { parseSigningKey, type SigningKey } from '@kcm/signing-keys';
import type { AuthorityFiles, NamedFile } from './options.js';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g;

export interface Authority extends SigningKey {
  readonly certificate: X509Certificate;
  readonly expiresAt: number;
}

/** It throws, with the flag and the reason, if the files cannot sign. */
export async function readAuthority({ cert, key }: AuthorityFiles): Promise<Authority> {
  const certificate = await read(cert, parseCertificate);
  const signingKey = await read(key, parseSigningKey);
  if (!certificate.checkPrivateKey(signingKey.key)) {
    throw new Error(`${describe(key)} is not the key of ${describe(cert)}`);
  }
  return { ...signingKey, certificate, expiresAt: Date.parse(certificate.validTo) };
}

/**
 * Returns a function that gives the authority as its files are now. While they cannot work it gives
 * the last that did, since a certificate and its key are not replaced at the same instant.
 */
export async function followAuthority(
  files: AuthorityFiles,
  logger: Logger,
): Promise<() => Promise<Authority>> {
  let last: Authority | undefined;
  const current = async (): Promise<Authority> => {
    try {
      last = await readAuthority(files);
    } catch (error) {
      if (!last) throw error;
      logger.warn({ error: messageOf(error) }, 'Signing with the authority that was read before');
    }
    return last;
  };
  // Files that have broken since the start must fail requests, and not the other controllers.
  await current().catch((error: unknown) => {
    logger.warn({ error: messageOf(error) }, 'Cannot read a signing authority');
  });
  return current;
}

async function read<T>(file: NamedFile, parse: (pem: string) => T): Promise<T> {
  const pem = await readTextFile(file.path, file.flag);
  try {
    return parse(pem);
  } catch (cause) {
    throw new Error(`${describe(file)}: ${messageOf(cause)}`, { cause });
  }
}

function parseCertificate(pem: string): X509Certificate {
  const [first, ...others] = pem.match(CERTIFICATE) ?? [];
  if (!first) throw new Error('it holds no PEM certificate');
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} certificates, and not one`);
  return new X509Certificate(first);
}

function describe({ flag, path }: NamedFile): string {
  return `${flag} ${JSON.stringify(path)}`;
}
