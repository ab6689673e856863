import { isIP } from 'node:net';
import type { Controller } from '../controller/controller.js';
import { option } from '../controller/options.js';
import type { Flag, Flags } from '../program/command-line.js';
import {
  connectionFlags,
  flagsOf,
  helpFlag,
  leaderElectFlag,
  leaseTimingFlags,
  logFlags,
} from '../program/common-flags.js';
import { groupHelp, helpEntry, helpSection, type FlagGroup } from '../program/help.js';
import { ConfigError } from '../transport/errors.js';
import type { Operator } from './operator.js';

export const METRICS_PORT = 8080;
export const HEALTH_PORT = 8081;

export interface Address {
  /** Default: every interface. */
  readonly host?: string;
  readonly port: number;
}

/** An address as controller-runtime's flags take it: `:8080`, `127.0.0.1:8080`, or `0` for none. */
function address(flag: string, port: number, help: string): Flag<Address | undefined> {
  return {
    ...option.string(flag, '', `${help} 0 turns it off.`),
    default: { port },
    format: () => `:${port}`,
    check: () => undefined,
    parse(text) {
      if (text === '0') return undefined;
      const [, bracketed, plain, digits] = /^(?:\[(.+)\]|([\w.-]*)):(\d{1,5})$/.exec(text) ?? [];
      if (!digits || Number(digits) > 65535 || (bracketed && isIP(bracketed) !== 6)) {
        throw new RangeError(`${JSON.stringify(text)} is not an address such as :${port}`);
      }
      return { host: [bracketed, plain].find(Boolean), port: Number(digits) };
    },
  };
}

export const confinementFlags = {
  namespaces: option.list('namespaces', [], 'The only namespaces to work in. Without it, all.'),
  labelSelector: option.string(
    'selector',
    '',
    'Reconciles only the objects with these labels, such as tier=gold.',
  ),
};

export const electionFlags = {
  isOn: leaderElectFlag,
  name: option.string(
    'leader-elect-resource-name',
    '',
    "The Lease's name. Without it, the operator's.",
  ),
  namespace: option.string(
    'leader-elect-resource-namespace',
    '',
    "The Lease's namespace. Without it, the pod's own.",
  ),
  ...leaseTimingFlags,
};

export const servingFlags = {
  metrics: address('metrics-bind-address', METRICS_PORT, 'Where /metrics is served over HTTP.'),
  health: address(
    'health-probe-bind-address',
    HEALTH_PORT,
    'Where /healthz and /readyz are served over HTTP.',
  ),
};

export const manifestFlags = {
  image: option.string(
    'image',
    '',
    'An image whose entry point is this program. Without it, no Deployment is printed.',
  ),
  namespace: {
    ...option.string('namespace', '', 'The namespace to install in, which must exist.'),
    short: 'n',
  },
};

export const workersFlag = option.integer(
  'workers',
  0,
  'How many objects each controller reconciles at once, in place of its own number.',
  { min: 1 },
);
export const gatesFlag = option.list('feature-gates', [], 'Pairs such as Name=true.');
export const versionFlag = option.boolean('version', false, 'Prints the version.');

export function gatesOf(controllers: readonly Controller[]): Flag[] {
  return controllers.flatMap(({ options }) =>
    Object.values(options).filter(({ kind }) => kind === 'gate'),
  );
}

/** The flags of a command, in the order of the help. It throws if a controller's is one of ours. */
export function flagGroups({ controllers }: Operator, command?: 'manifests'): FlagGroup[] {
  const declared = controllers.map((one) => ({ title: one.name, flags: flagsOf(one) }));
  const declaredNames = declared.flatMap(({ flags }) => flags.map(({ flag }) => flag));
  const { kubeconfig, server, ...rate } = connectionFlags;
  const own = Object.entries<Flags>({
    Manifest: manifestFlags,
    Cluster: { kubeconfig, server },
    Serving: servingFlags,
    Confinement: confinementFlags,
    Controller: {
      ...(!declaredNames.includes(workersFlag.flag) && {
        workers: { ...workersFlag, format: () => '' },
      }),
      ...(gatesOf(controllers).length > 0 && { gatesFlag }),
      ...rate,
    },
    'Leader election': electionFlags,
    Logging: logFlags,
    General: { helpFlag, versionFlag },
  }).map(([title, flags]) => ({ title, flags: Object.values(flags) }));
  // The flags of `manifests` are not passed on, so one of a controller's could not be told from them.
  const taken = own.flatMap(({ flags }) => flags).find(({ flag }) => declaredNames.includes(flag));
  if (taken) {
    throw new ConfigError(
      `a controller declares --${taken.flag}, which every operator has already`,
    );
  }
  const leftOut = command ? ['Cluster', 'Serving'] : ['Manifest'];
  return [...declared, ...own.filter(({ title }) => !leftOut.includes(title))].filter(
    ({ flags }) => flags.length > 0,
  );
}

export function operatorHelp(operator: Operator, command?: 'manifests'): string {
  const { name, controllers } = operator;
  const gates = gatesOf(controllers).map((gate) =>
    helpEntry(`${gate.flag} (default ${String(gate.default)})`, gate.help),
  );
  const usage = [
    helpEntry(`${name} [flags]`, `Runs ${controllers.map((one) => one.name).join(', ')}.`),
    helpEntry(
      `${name} manifests --namespace NAMESPACE [--image IMAGE] [flags]`,
      'Prints the YAML that installs it, to run with those flags.',
    ),
  ];
  const parts = [
    helpSection('Usage', usage),
    ...flagGroups(operator, command).map(groupHelp),
    ...(gates.length > 0 ? [helpSection('Feature gates', [...new Set(gates)])] : []),
  ];
  return `${parts.join('\n\n')}\n`;
}
