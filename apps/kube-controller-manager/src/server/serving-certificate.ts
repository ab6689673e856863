import { createPrivateKey, X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigError, messageOf, readTextFile } from '@kcm/core';
import type { Settings } from '../flags/settings.js';
import { reloaded, type Reloading } from './reloaded.js';
import { selfSigned, type KeyPair } from './self-signed.js';

/** Whether a bind address stands for every interface. */
export function isUnspecified(address: string): boolean {
  return ['', '0.0.0.0', '::'].includes(address);
}

/** The given certificate, or the one in `--cert-dir`, or a new one. */
export async function servingCertificate(
  { certFile, keyFile, certDirectory, address }: Settings['serving'],
  reloading: Reloading,
): Promise<() => KeyPair> {
  const follow = (cert: string, key: string): Promise<() => KeyPair> =>
    reloaded([cert, key], () => readPair(cert, key), reloading);
  if (certFile) return follow(certFile, keyFile);
  const hosts = new Set([
    'localhost',
    '127.0.0.1',
    '::1',
    ...(isUnspecified(address) ? [] : [address]),
  ]);
  if (!certDirectory) {
    const pair = await selfSigned([...hosts], Date.now());
    return () => pair;
  }

  const stem = join(certDirectory, 'kube-controller-manager');
  if (!existsSync(`${stem}.crt`) && !existsSync(`${stem}.key`)) {
    const pair = await selfSigned([...hosts], Date.now());
    try {
      await mkdir(certDirectory, { recursive: true });
      await writeFile(`${stem}.key`, pair.key, { mode: 0o600 });
      await writeFile(`${stem}.crt`, pair.cert);
    } catch (cause) {
      throw new ConfigError(`cannot write to --cert-dir: ${messageOf(cause)}`, { cause });
    }
  }
  return follow(`${stem}.crt`, `${stem}.key`);
}

async function readPair(certFile: string, keyFile: string): Promise<KeyPair> {
  const cert = await readTextFile(certFile, 'the serving certificate');
  const key = await readTextFile(keyFile, 'the serving key');
  try {
    if (new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) return { cert, key };
  } catch (cause) {
    throw new ConfigError(
      `${certFile} and ${keyFile} are not a PEM certificate and an unencrypted key`,
      { cause },
    );
  }
  throw new ConfigError(`${keyFile} is not the key of ${certFile}`);
}
