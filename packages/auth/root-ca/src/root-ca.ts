import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { ConfigError, messageOf, option, type Term } from '@kcm/core';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----/;

export const rootCaFile = option.string(
  'root-ca-file',
  '',
  "The PEM bundle by which clients know the apiserver. Default: the kubeconfig's authority.",
);

interface Settings {
  readonly rootCaFile: string;
}

/** The bundle to hand to clients, if there is one. */
export function readRootCa(
  term: Pick<Term, 'certificateAuthority'> & { readonly options: Settings },
): Promise<string | undefined> {
  const { rootCaFile: path } = term.options;
  return path ? readBundle(path) : term.certificateAuthority();
}

/** Throws a `ConfigError` for a file that is unfit to publish. */
export async function checkRootCaFile({ rootCaFile: path }: Settings): Promise<void> {
  if (path) await readBundle(path);
}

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
