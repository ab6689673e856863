import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter } from 'node:path';
import { readTextFile, type ClusterConfig } from './cluster-config.js';
import { ConfigError } from './errors.js';
import { Section } from './kubeconfig-file.js';
import { readUser } from './kubeconfig-user.js';
import { checkedProxyUrl, proxyFromEnvironment } from './proxy-environment.js';

export const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/** A file's path, client-node's `KubeConfig`, or what `loadKubeconfig` returned. */
export type Kubeconfig = string | { exportConfig(): string } | ClusterConfig;

/** Which cluster to talk to, and as whom. */
export interface KubeconfigOptions {
  /** Default: the files in $KUBECONFIG, and then the service account of the pod that we run in. */
  readonly kubeconfig?: Kubeconfig;
  /** Replaces the kubeconfig's current context. */
  readonly context?: string;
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
  // It comes first, as a file that says nothing else would.
  if (options.context) {
    files.unshift(new Section({ 'current-context': options.context }, 'kubeconfig', ''));
  }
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
  const [chooser = new Section({}, 'kubeconfig', '')] = [
    ...files.filter((file) => file.text('current-context')),
    ...files,
  ];
  const context = entry(files, 'context', chooser, 'current-context');
  if (!context) {
    if (serverOverride && !chooser.text('current-context')) {
      return { server: serverUrl(serverOverride), user: {} };
    }
    throw missing('context', chooser, 'current-context');
  }
  const cluster = entry(files, 'cluster', context, 'cluster') ?? new Section({}, 'cluster', '');
  const address = serverOverride ?? cluster.text('server');
  if (!address) {
    const hasEntry = entry(files, 'cluster', context, 'cluster') !== undefined;
    throw hasEntry ? cluster.error('server is missing') : missing('cluster', context, 'cluster');
  }
  const user = entry(files, 'user', context, 'user');
  const ca = cluster.pem('certificate-authority');
  const insecure = cluster.flag('insecure-skip-tls-verify');
  const hasUseForTls = ca !== undefined || insecure || Boolean(user?.keys.length);
  const server = serverUrl(address, hasUseForTls ? 'https' : 'http');
  const proxy = cluster.text('proxy-url');
  const proxyUrl = proxy && checkedProxyUrl(proxy, 'proxy-url');
  if (server.startsWith('https:') && ca && insecure) {
    throw cluster.error('a certificate authority and insecure-skip-tls-verify exclude each other');
  }
  const serverName = cluster.text('tls-server-name');
  const config = { server, ca, insecure, serverName, proxyUrl };
  const slip = slipIn(user, context);
  const namespace = context.text('namespace');
  return {
    ...config,
    user: user ? readUser(user, cluster) : {},
    ...(namespace && { namespace }),
    ...(slip && { warnings: [slip] }),
  };
}

/** Why the server may not take us for the user that was meant. */
function slipIn(user: Section | undefined, context: Section): string | undefined {
  if (!user && context.text('user')) {
    return `${missing('user', context, 'user').message}, so requests are anonymous`;
  }
  if (!user?.pem('client-key') || user.pem('client-certificate')) return undefined;
  return user.error('there is a client key but no client-certificate, so it is not used').message;
}

/**
 * The entry that `referrer` names under `key`. As with kubectl, the first file that has it wins,
 * and a name that is left out matches another that is.
 */
function entry(
  files: Section[],
  kind: string,
  referrer: Section,
  key: string,
): Section | undefined {
  const name = referrer.text(key);
  const found = files
    .flatMap((file) => file.sections(`${kind}s`))
    .find((item) => item.text('name') === name);
  return found && (found.section(kind, name) ?? new Section({}, `${kind} ${name ?? ''}`, ''));
}

function missing(kind: string, referrer: Section, key: string): ConfigError {
  const name = referrer.text(key);
  return referrer.error(
    name === undefined ? `${key} is not set` : `there is no ${kind} named ${JSON.stringify(name)}`,
  );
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

function serverUrl(text: string, scheme = 'https'): string {
  const spelled = text.includes('://') ? text.trim() : `${scheme}://${text.trim()}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new ConfigError(`the server ${JSON.stringify(text)} is not an http or https URL`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}
