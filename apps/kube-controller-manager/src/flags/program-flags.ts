import { isIP } from 'node:net';
import { option } from '@kcm/core';
import {
  choice,
  connectionFlags,
  helpFlag,
  leaderElectFlag,
  leaseTimingFlags,
  type Flag,
} from '@kcm/core/program';

export { logFlags } from '@kcm/core/program';

const JSON_TYPE = 'application/json';
const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

export const clusterFlags = {
  ...connectionFlags,
  contentType: choice(
    'kube-api-content-type',
    [PROTOBUF_TYPE, JSON_TYPE],
    'The encoding to ask for when only some fields are read.',
  ),
  useServiceAccountCredentials: option.boolean(
    'use-service-account-credentials',
    false,
    'Has each controller act as its own account in kube-system, under its built-in role.',
  ),
};

export const selectionFlags = {
  controllers: option.list(
    'controllers',
    ['*'],
    "The controllers to run: '*' is all that are on by default, 'name' adds one and '-name' leaves one out. Old names work.",
  ),
  gates: option.list('feature-gates', [], 'Pairs such as Name=true.'),
};

export const electionFlags = {
  isOn: leaderElectFlag,
  name: option.string(
    'leader-elect-resource-name',
    'kube-controller-manager',
    "The Lease's name. The default is Go's, so that the two never act at once by accident.",
  ),
  namespace: option.string(
    'leader-elect-resource-namespace',
    'kube-system',
    "The Lease's namespace.",
  ),
  lock: choice('leader-elect-resource-lock', ['leases'], 'The kind of lock. There is no other.'),
  ...leaseTimingFlags,
};

export const dryRunFlags = {
  isOn: option.boolean(
    'dry-run',
    false,
    'Takes no Lease, writes nothing, and prints what it would change. It serves HTTPS only if --secure-port is given.',
  ),
  once: option.boolean(
    'once',
    false,
    'Ends a dry run after one pass, with a summary. The exit status is 0 for no changes, 2 for changes, and 1 for a check that is incomplete.',
  ),
  timeoutMs: option.duration('once-timeout', '5m', 'When --once gives up.', { min: 1 }),
};

export const servingFlags = {
  port: option.integer('secure-port', 10257, 'The HTTPS port. Zero turns the server off.', {
    max: 65535,
  }),
  address: {
    ...option.string(
      'bind-address',
      '0.0.0.0',
      'The IP address to listen on. 0.0.0.0 and :: both mean every interface and IP family.',
    ),
    check(value: string): void {
      if (value && !isIP(value))
        throw new RangeError(`${JSON.stringify(value)} is not an IP address`);
    },
  },
  certFile: option.string(
    'tls-cert-file',
    '',
    'The serving certificate and its chain, reloaded when it changes. Without it, one is self-signed.',
  ),
  keyFile: option.string('tls-private-key-file', '', 'The key of --tls-cert-file.'),
  certDirectory: option.string(
    'cert-dir',
    '',
    'Where to keep a self-signed certificate. Without it, it stays in memory.',
  ),
  minVersion: choice(
    'tls-min-version',
    ['VersionTLS12', 'VersionTLS13'],
    'The oldest TLS version to accept.',
  ),
  cipherSuites: option.list(
    'tls-cipher-suites',
    [],
    "The TLS 1.2 cipher suites to accept, by Go's names.",
  ),
  profiling: option.boolean(
    'profiling',
    true,
    'Serves CPU and heap profiles under /debug/pprof/, and /debug/flags/v.',
  ),
  disabledMetrics: option.list('disabled-metrics', [], 'Metrics to leave out of /metrics.'),
};

export const authenticationFlags = {
  kubeconfig: option.string(
    'authentication-kubeconfig',
    '',
    "The apiserver that reviews tokens and supplies client authorities. Without it: the pod's service account, or else tokens count as anonymous.",
  ),
  cacheMs: option.duration(
    'authentication-token-webhook-cache-ttl',
    '10s',
    'How long a token review is remembered.',
  ),
  skipLookup: option.boolean(
    'authentication-skip-lookup',
    false,
    'Does not read client authorities from the ConfigMap extension-apiserver-authentication.',
  ),
  tolerateLookupFailure: option.boolean(
    'authentication-tolerate-lookup-failure',
    false,
    'Carries on when reading that ConfigMap is refused.',
  ),
  clientCaFile: option.string(
    'client-ca-file',
    '',
    "Authorities for client certificates, in place of the cluster's. Reloaded when it changes.",
  ),
  proxyCaFile: option.string(
    'requestheader-client-ca-file',
    '',
    "Authorities for proxies that may name the user in headers, in place of the cluster's. Reloaded when it changes.",
  ),
  allowedNames: option.list(
    'requestheader-allowed-names',
    [],
    'The common names that such a proxy may have. Without it, any.',
  ),
  usernameHeaders: option.list(
    'requestheader-username-headers',
    ['x-remote-user'],
    'Headers in which such a proxy names the user.',
  ),
  uidHeaders: option.list(
    'requestheader-uid-headers',
    [],
    "Headers in which such a proxy gives the user's uid.",
  ),
  groupHeaders: option.list(
    'requestheader-group-headers',
    ['x-remote-group'],
    "Headers in which such a proxy names the user's groups.",
  ),
  extraPrefixes: option.list(
    'requestheader-extra-headers-prefix',
    ['x-remote-extra-'],
    'Prefixes of headers in which such a proxy says more about the user.',
  ),
};

export const authorizationFlags = {
  kubeconfig: option.string(
    'authorization-kubeconfig',
    '',
    "The apiserver that reviews access. Without it: the pod's service account, or else only system:masters gets past the open paths.",
  ),
  openPaths: {
    ...option.list(
      'authorization-always-allow-paths',
      ['/healthz', '/readyz', '/livez'],
      'Paths that anyone may read. A final * matches any ending.',
    ),
    check(paths: readonly string[]): void {
      if (paths.some((path) => /\*./.test(path))) throw new RangeError('a * can only end a path');
    },
  },
  allowedMs: option.duration(
    'authorization-webhook-cache-authorized-ttl',
    '10s',
    'How long a yes is remembered.',
  ),
  deniedMs: option.duration(
    'authorization-webhook-cache-unauthorized-ttl',
    '10s',
    'How long a no is remembered.',
  ),
};

export const help = helpFlag;
export const version: Flag<boolean> = {
  ...option.boolean('version', false, 'Prints the version.'),
  parse: (text) => text === 'raw' || help.parse(text),
};
