import { isIP } from 'node:net';
import { option } from '@kcm/core';
import type { Flag } from './command-line.js';

const { boolean, duration, integer, list, number, string } = option;
const JSON_TYPE = 'application/json';
const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

/** A text that must be one of `allowed`. The first is the default. */
function choice<const T extends string>(
  flag: string,
  allowed: readonly [T, ...T[]],
  help: string,
): Flag<T> {
  const choices = allowed.length > 1 ? ` One of ${allowed.join(', ')}.` : '';
  const parse = (text: string): T => {
    const value = allowed.find((one) => one === text);
    if (value === undefined) throw new RangeError(`it must be ${allowed.join(' or ')}`);
    return value;
  };
  return { ...string(flag, '', help + choices), default: allowed[0], parse };
}

export const clusterFlags = {
  kubeconfig: string(
    'kubeconfig',
    '',
    "The cluster and credentials. Without it: the files in $KUBECONFIG, and then the pod's service account.",
  ),
  server: string('master', '', "The apiserver's URL, in place of the kubeconfig's."),
  qps: number(
    'kube-api-qps',
    20,
    'Requests a second for each controller. Below zero means no limit.',
    { min: -Infinity },
  ),
  burst: integer('kube-api-burst', 30, 'Requests that a controller may send at once after a lull.'),
  contentType: choice(
    'kube-api-content-type',
    [PROTOBUF_TYPE, JSON_TYPE],
    'The encoding that lists and watches ask for.',
  ),
  useServiceAccountCredentials: boolean(
    'use-service-account-credentials',
    false,
    'Has each controller act as its own account in kube-system, under its built-in role.',
  ),
};

export const selectionFlags = {
  controllers: list(
    'controllers',
    ['*'],
    "The controllers to run: '*' is all of them, 'name' adds one and '-name' leaves one out. Old names work.",
  ),
  gates: list('feature-gates', [], 'Pairs such as Name=true.'),
};

export const electionFlags = {
  isOn: boolean(
    'leader-elect',
    true,
    'Acts only while it holds a Lease, and otherwise stands by with warm caches.',
  ),
  name: string(
    'leader-elect-resource-name',
    'kube-controller-manager',
    "The Lease's name. The default is Go's, so that the two never act at once by accident.",
  ),
  namespace: string('leader-elect-resource-namespace', 'kube-system', "The Lease's namespace."),
  lock: choice('leader-elect-resource-lock', ['leases'], 'The kind of lock. There is no other.'),
  leaseDurationMs: duration(
    'leader-elect-lease-duration',
    '15s',
    'How long others wait after the last renewal that they saw.',
  ),
  renewDeadlineMs: duration(
    'leader-elect-renew-deadline',
    '10s',
    'How long the leader writes after the last renewal that it sent.',
  ),
  retryPeriodMs: duration(
    'leader-elect-retry-period',
    '2s',
    'The time between tries to take or renew the Lease.',
  ),
};

export const dryRunFlags = {
  isOn: boolean(
    'dry-run',
    false,
    'Takes no Lease, writes nothing, and prints what it would change. It serves HTTPS only if --secure-port is given.',
  ),
  once: boolean(
    'once',
    false,
    'Ends a dry run after one pass, with a summary. The exit status is 0 for no changes, 2 for changes, and 1 for a check that is incomplete.',
  ),
  timeoutMs: duration('once-timeout', '5m', 'When --once gives up.', { min: 1 }),
};

export const servingFlags = {
  port: integer('secure-port', 10257, 'The HTTPS port. Zero turns the server off.', { max: 65535 }),
  address: {
    ...string(
      'bind-address',
      '0.0.0.0',
      'The IP address to listen on. 0.0.0.0 and :: both mean every interface and IP family.',
    ),
    check(value: string): void {
      if (value && !isIP(value))
        throw new RangeError(`${JSON.stringify(value)} is not an IP address`);
    },
  },
  certFile: string(
    'tls-cert-file',
    '',
    'The serving certificate and its chain, reloaded when it changes. Without it, one is self-signed.',
  ),
  keyFile: string('tls-private-key-file', '', 'The key of --tls-cert-file.'),
  certDirectory: string(
    'cert-dir',
    '',
    'Where to keep a self-signed certificate. Without it, it stays in memory.',
  ),
  minVersion: choice(
    'tls-min-version',
    ['VersionTLS12', 'VersionTLS13'],
    'The oldest TLS version to accept.',
  ),
  cipherSuites: list(
    'tls-cipher-suites',
    [],
    "The TLS 1.2 cipher suites to accept, by Go's names.",
  ),
  profiling: boolean('profiling', true, 'Serves CPU and heap profiles under /debug/pprof/.'),
  disabledMetrics: list('disabled-metrics', [], 'Metrics to leave out of /metrics.'),
};

export const authenticationFlags = {
  kubeconfig: string(
    'authentication-kubeconfig',
    '',
    "The apiserver that reviews tokens and supplies client authorities. Without it: the pod's service account, or else tokens count as anonymous.",
  ),
  cacheMs: duration(
    'authentication-token-webhook-cache-ttl',
    '10s',
    'How long a token review is remembered.',
  ),
  skipLookup: boolean(
    'authentication-skip-lookup',
    false,
    'Does not read client authorities from the ConfigMap extension-apiserver-authentication.',
  ),
  tolerateLookupFailure: boolean(
    'authentication-tolerate-lookup-failure',
    false,
    'Carries on when reading that ConfigMap is refused.',
  ),
  clientCaFile: string(
    'client-ca-file',
    '',
    "Authorities for client certificates, in place of the cluster's. Reloaded when it changes.",
  ),
  proxyCaFile: string(
    'requestheader-client-ca-file',
    '',
    "Authorities for proxies that may name the user in headers, in place of the cluster's. Reloaded when it changes.",
  ),
  allowedNames: list(
    'requestheader-allowed-names',
    [],
    'The common names that such a proxy may have. Without it, any.',
  ),
  usernameHeaders: list(
    'requestheader-username-headers',
    ['x-remote-user'],
    'Headers in which such a proxy names the user.',
  ),
  uidHeaders: list(
    'requestheader-uid-headers',
    [],
    "Headers in which such a proxy gives the user's uid.",
  ),
  groupHeaders: list(
    'requestheader-group-headers',
    ['x-remote-group'],
    "Headers in which such a proxy names the user's groups.",
  ),
  extraPrefixes: list(
    'requestheader-extra-headers-prefix',
    ['x-remote-extra-'],
    'Prefixes of headers in which such a proxy says more about the user.',
  ),
};

export const authorizationFlags = {
  kubeconfig: string(
    'authorization-kubeconfig',
    '',
    "The apiserver that reviews access. Without it: the pod's service account, or else only system:masters gets past the open paths.",
  ),
  openPaths: {
    ...list(
      'authorization-always-allow-paths',
      ['/healthz', '/readyz', '/livez'],
      'Paths that anyone may read. A final * matches any ending.',
    ),
    check(paths: readonly string[]): void {
      if (paths.some((path) => /\*./.test(path))) throw new RangeError('a * can only end a path');
    },
  },
  allowedMs: duration(
    'authorization-webhook-cache-authorized-ttl',
    '10s',
    'How long a yes is remembered.',
  ),
  deniedMs: duration(
    'authorization-webhook-cache-unauthorized-ttl',
    '10s',
    'How long a no is remembered.',
  ),
};

export const logFlags = {
  verbosity: { ...integer('v', 0, 'From 2 up, also logs each write and each retry.'), short: 'v' },
  format: choice('logging-format', ['text', 'json'], 'The format of the log, on standard error.'),
};

export const help = { ...boolean('help', false, 'Prints this help.'), short: 'h' };
export const version: Flag<boolean> = {
  ...boolean('version', false, 'Prints the version.'),
  parse: (text) => text === 'raw' || help.parse(text),
};
