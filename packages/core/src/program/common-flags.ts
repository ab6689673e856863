import type { RateLimit } from '../client/rate-limiter.js';
import type { Controller } from '../controller/controller.js';
import { option } from '../controller/options.js';
import { messageOf } from '../telemetry/message-of.js';
import { ConfigError } from '../transport/errors.js';
import { choice, type CommandLine, type Flag } from './command-line.js';

/** What client-go makes of a zero. */
const RATE_LIMIT_FOR_ZERO = { qps: 5, burst: 10 };

/** Which apiserver to talk to, and how fast. */
export const connectionFlags = {
  kubeconfig: option.string(
    'kubeconfig',
    '',
    "The cluster and credentials. Without it: the files in $KUBECONFIG, and then the pod's service account.",
  ),
  server: option.string('master', '', "The apiserver's URL, in place of the kubeconfig's."),
  qps: option.number(
    'kube-api-qps',
    20,
    'Requests a second for each controller. Below zero means no limit.',
    { min: -Infinity },
  ),
  burst: option.integer(
    'kube-api-burst',
    30,
    'Requests that a controller may send at once after a lull.',
  ),
};

/** The durations of an election. */
export const leaseTimingFlags = {
  leaseDurationMs: option.duration(
    'leader-elect-lease-duration',
    '15s',
    'How long others wait after the last renewal that they saw.',
  ),
  renewDeadlineMs: option.duration(
    'leader-elect-renew-deadline',
    '10s',
    'How long the leader writes after the last renewal that it sent.',
  ),
  retryPeriodMs: option.duration(
    'leader-elect-retry-period',
    '2s',
    'The time between tries to take or renew the Lease.',
  ),
};

/** `--leader-elect`. */
export const leaderElectFlag = option.boolean(
  'leader-elect',
  true,
  'Acts only while it holds a Lease, and otherwise stands by with warm caches.',
);

/** `-v` and `--logging-format`. */
export const logFlags = {
  verbosity: {
    ...option.integer('v', 0, 'From 2 up, also logs each write and each retry.'),
    short: 'v',
  },
  format: choice(
    'logging-format',
    ['text', 'json', 'klog'],
    "The format of the log, on standard error. klog is the layout of Go's text.",
  ),
};

/** `--help`. */
export const helpFlag = { ...option.boolean('help', false, 'Prints this help.'), short: 'h' };

/** What `connectionFlags` say, as options of a `Manager`. */
export function connectionOptions(line: CommandLine): {
  kubeconfig?: string;
  server?: string;
  rateLimit: RateLimit;
} {
  const { kubeconfig, server, qps, burst } = line.values(connectionFlags);
  return {
    kubeconfig: kubeconfig || undefined,
    server: server || undefined,
    rateLimit: { qps: qps || RATE_LIMIT_FOR_ZERO.qps, burst: burst || RATE_LIMIT_FOR_ZERO.burst },
  };
}

/** A controller's options that are flags and not feature gates. */
export function flagsOf({ options }: Controller): Flag[] {
  return Object.values(options).filter(({ kind }) => kind !== 'gate');
}

/** Reads one item of `--feature-gates`. */
export function parseGate(pair: string): [string, boolean] {
  const [, name, text] = /^(?:kube:)?\s*(\w+)\s*=\s*(.*)$/.exec(pair) ?? [];
  try {
    if (name === undefined || text === undefined)
      throw new RangeError('write Name=true or Name=false');
    return [name, option.gate(name, false).parse(text)];
  } catch (cause) {
    throw new ConfigError(`--feature-gates: ${pair}: ${messageOf(cause)}`, { cause });
  }
}
