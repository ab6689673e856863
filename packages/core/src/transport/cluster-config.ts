import { readFile } from 'node:fs/promises';
import { codeOf, messageOf } from '../telemetry/message-of.js';
import type { Connection } from './connection.js';
import { ConfigError } from './errors.js';

/** A certificate, key or token, given inline or as a file that may be replaced while we run. */
export type Material = { readonly text: string } | { readonly file: string };

/** A kubeconfig's credential plugin. */
export interface ExecConfig {
  readonly apiVersion: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly provideClusterInfo: boolean;
  /** The cluster's `client.authentication.k8s.io/exec` extension, for `spec.cluster.config`. */
  readonly clusterConfig?: unknown;
  readonly installHint?: string;
}

/** The credentials of a kubeconfig's user. */
export interface UserConfig {
  readonly token?: Material;
  /** Used while the file of `token` is missing or empty. */
  readonly fallbackToken?: string;
  readonly certificate?: Material;
  readonly key?: Material;
  readonly exec?: ExecConfig;
  /** Headers that never change: impersonation and basic authentication. */
  readonly headers?: Readonly<Record<string, string | string[]>>;
}

/** How to reach one cluster as one user. `loadKubeconfig` makes it. */
export interface ClusterConfig {
  /** The apiserver's URL, which may have a path prefix. */
  readonly server: string;
  readonly ca?: Material;
  readonly insecure?: boolean;
  readonly serverName?: string;
  readonly proxyUrl?: string;
  readonly user: UserConfig;
  /** The context's namespace, if it has one. Only a command for people should heed it. */
  readonly namespace?: string;
  /** What kubectl also accepts, but is likely a slip. A manager logs each. */
  readonly warnings?: readonly string[];
  /** @internal Takes the place of sockets, for the simulation. */
  readonly open?: (pingMs: number) => Promise<Connection>;
}

export interface ClientCertificate {
  readonly cert: string;
  readonly key: string;
}

/** What proves who we are, for now. */
export interface Credential {
  readonly token?: string;
  readonly certificate?: ClientCertificate;
  readonly headers?: Readonly<Record<string, string | string[]>>;
  /** How long until it should be fetched again. */
  readonly freshForMs: number;
}

const FILE_PROBLEMS = new Map([
  ['ENOENT', 'no such file'],
  ['EACCES', 'permission denied'],
  ['EISDIR', 'it is a directory'],
]);

/** Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export async function readTextFile(file: string, what: string): Promise<string> {
  try {
    return decodeText(await readFile(file));
  } catch (cause) {
    const problem = FILE_PROBLEMS.get(codeOf(cause) ?? '') ?? messageOf(cause);
    throw new ConfigError(`cannot read ${what} ${file}: ${problem}`, { cause });
  }
}

export function decodeText(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}

export async function readMaterial(
  material: Material | undefined,
  what: string,
): Promise<string | undefined> {
  return material && ('text' in material ? material.text : readTextFile(material.file, what));
}
