import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter } from 'node:path';
import { readTextFile, type ClusterConfig } from './cluster-config.js';
import { ConfigError } from './errors.js';
import { Section } from './kubeconfig-file.js';
import { readUser } from './kubeconfig-user.js';
import { checkedProxyUrl, proxyFromEnvironment } from './proxy-environment.js';

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/** A file's path, client-node's `KubeConfig`, or what `loadKubeconfig` returned. */
export type Kubeconfig = string | { exportConfig(): string } | ClusterConfig;

export interface KubeconfigOptions {
  /** Default: the files in $KUBECONFIG, and then the service account of the pod that we run in. */
  readonly kubeconfig?: Kubeconfig;
  /** Replaces the kubeconfig's server. */
  readonly server?: string;
  /** Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/**
 * Finds the cluster and credentials to use. It never falls back to ~/.kube/config or to localhost:
 * a program that deletes things acts only on a cluster that it was pointed at.
 */
export async function loadKubeconfig(options: KubeconfigOptions = {}): Promise<ClusterConfig> {
  const { kubeconfig, env = process.env } = options;
  const server = options.server === '' ? undefined : options.server;
  if (typeof kubeconfig === 'object' && 'server' in kubeconfig) return kubeconfig;
  const files = await readFiles(kubeconfig, env.KUBECONFIG);
  const config = files.length > 0 ? fromFiles(files, server) : withoutFiles(server, env);
  return { ...config, proxyUrl: config.proxyUrl ?? proxyFromEnvironment(config.server, env) };
}

async function readFiles(
  kubeconfig: Exclude<Kubeconfig, ClusterConfig> | undefined,
  searchPath = '',
): Promise<Section[]> {
  if (typeof kubeconfig === 'object') return [Section.parse(kubeconfig.exportConfig())];
  const listed = searchPath.split(delimiter).filter(Boolean);
  const paths = kubeconfig ? [kubeconfig] : listed.filter((path) => existsSync(path));
  if (paths.length === 0 && listed.length > 0) {
    throw new ConfigError(`no file in $KUBECONFIG exists: ${searchPath}`);
  }
  return Promise.all(
    paths.map(async (path) => Section.parse(await readTextFile(path, 'kubeconfig'), path)),
  );
}

function fromFiles(files: Section[], serverOverride: string | undefined): ClusterConfig {
  const chooser = files.find((file) => file.text('current-context'));
  if (!chooser) {
    if (serverOverride) return { server: serverUrl(serverOverride), user: {} };
    throw files[0]?.error('current-context is not set') ?? new ConfigError('no kubeconfig');
  }
  const context = entry(files, 'context', chooser, 'current-context');
  const cluster = entry(files, 'cluster', context, 'cluster');
  const server = serverOverride ?? cluster.text('server');
  if (!server) throw cluster.error('server is missing');
  const ca = cluster.pem('certificate-authority');
  const insecure = cluster.flag('insecure-skip-tls-verify');
  if (ca && insecure) {
    throw cluster.error('a certificate authority and insecure-skip-tls-verify exclude each other');
  }
  const proxyUrl = cluster.text('proxy-url');
  return {
    server: serverUrl(server),
    ca,
    insecure,
    serverName: cluster.text('tls-server-name'),
    proxyUrl: proxyUrl && checkedProxyUrl(proxyUrl, 'proxy-url'),
    user: context.text('user') ? readUser(entry(files, 'user', context, 'user')) : {},
  };
}

/** The entry that `referrer` names under `key`. As with kubectl, the first file that has it wins. */
function entry(files: Section[], kind: string, referrer: Section, key: string): Section {
  const name = referrer.text(key);
  if (name === undefined) throw referrer.error(`${key} is missing`);
  const found = files
    .flatMap((file) => file.sections(`${kind}s`))
    .find((item) => item.text('name') === name);
  if (!found) throw referrer.error(`there is no ${kind} named ${JSON.stringify(name)}`);
  return found.section(kind, name) ?? new Section({}, `${kind} ${name}`, found.directory);
}

function withoutFiles(server: string | undefined, env: NodeJS.Dict<string>): ClusterConfig {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (host && port) {
    return {
      server: serverUrl(server ?? `${isIPv6(host) ? `[${host}]` : host}:${port}`),
      ca: { file: `${SERVICE_ACCOUNT_DIRECTORY}/ca.crt` },
      user: { token: { file: `${SERVICE_ACCOUNT_DIRECTORY}/token` } },
    };
  }
  if (server) return { server: serverUrl(server), user: {} };
  throw new ConfigError(
    'no cluster to talk to: give a kubeconfig, set $KUBECONFIG, or run in a pod',
  );
}

function serverUrl(text: string): string {
  const spelled = text.includes('://') ? text.trim() : `https://${text.trim()}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new ConfigError(`the server ${JSON.stringify(text)} is not an http or https URL`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}
