import { writeFile } from 'node:fs/promises';
import { stringify } from 'yaml';
import type { KeyPair } from './pki.js';

export type Login = { readonly token: string } | KeyPair;

export interface KubeconfigParts {
  readonly server: string;
  /** The authority's certificate, in PEM. */
  readonly ca: string;
  readonly login: Login;
}

/** Writes a kubeconfig that refers to no other file, and returns its path. */
export async function writeKubeconfig(
  path: string,
  { server, ca, login }: KubeconfigParts,
): Promise<string> {
  const name = 'envtest';
  const user =
    'token' in login
      ? login
      : { 'client-certificate-data': base64(login.cert), 'client-key-data': base64(login.key) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  await writeFile(path, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
  return path;
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
