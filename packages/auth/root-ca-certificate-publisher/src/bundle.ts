import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { ConfigError, messageOf } from '@kcm/core';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----/;

/** The text of a PEM file of certificates. Anything that is unfit to publish is a `ConfigError`. */
export async function readBundle(path: string): Promise<string> {
  try {
    const text = await readFile(path, 'utf8');
    const certificates = text.match(CERTIFICATE)?.map((pem) => new X509Certificate(pem));
    if (!certificates) throw new Error('it holds no PEM certificate');
    if (PRIVATE_KEY.test(text)) throw new Error('it holds a private key, which any pod could read');
    return text;
  } catch (cause) {
    throw new ConfigError(`--root-ca-file ${JSON.stringify(path)}: ${messageOf(cause)}`, { cause });
  }
}
