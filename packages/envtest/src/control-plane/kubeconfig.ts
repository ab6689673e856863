import { readFile, writeFile } from 'node:fs/promises';
import { parse, stringify } from 'yaml';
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

/** The token or certificate in a kubeconfig such as we write. */
export async function loginIn(path: string): Promise<Login> {
  const config = parse(await readFile(path, 'utf8')) as {
    users?: { user?: Partial<Record<string, string>> }[];
  } | null;
  const user = config?.users?.[0]?.user ?? {};
  const { token, 'client-certificate-data': cert, 'client-key-data': key } = user;
  if (token) return { token };
  if (cert && key) return { cert: atob(cert), key: atob(key) };
  throw new Error(`the first user in ${path} has no token or client-certificate-data`);
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
