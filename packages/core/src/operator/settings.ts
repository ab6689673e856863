import { existsSync } from 'node:fs';
import type { Controller } from '../controller/controller.js';
import { checkNamespace } from '../manager/confinement.js';
import type { Confinement, ElectionOptions } from '../manager/manager-options.js';
import type { CommandLine } from '../program/command-line.js';
import { parseGate } from '../program/common-flags.js';
import { suggestion } from '../program/suggestion.js';
import { readTextFile } from '../transport/cluster-config.js';
import { ConfigError } from '../transport/errors.js';
import { SERVICE_ACCOUNT_DIRECTORY } from '../transport/kubeconfig.js';
import { confinementFlags, electionFlags, gatesFlag, gatesOf, workersFlag } from './flags.js';
import type { Operator } from './operator.js';

/** The operator, with its controllers' options set from the flags. One that is not given keeps what `with` set. */
export function configured(operator: Operator, line: CommandLine): Operator {
  const gates = new Map(line.value(gatesFlag).map(parseGate));
  const known = gatesOf(operator.controllers).map(({ flag }) => flag);
  const unknown = [...gates.keys()].find((name) => !known.includes(name));
  if (unknown) {
    throw new ConfigError(`--feature-gates: unknown gate ${unknown}${suggestion(unknown, known)}`);
  }
  const configure = (controller: Controller): Controller => {
    const given = Object.entries(controller.options).flatMap(([key, flag]): [string, unknown][] => {
      if (flag.kind === 'gate') return [[key, gates.get(flag.flag)]];
      return line.has(flag) ? [[key, line.value(flag)]] : [];
    });
    const workers = line.has(workersFlag) ? line.value(workersFlag) : undefined;
    return controller.with({ workers, ...Object.fromEntries(given) });
  };
  return { ...operator, controllers: operator.controllers.map(configure) };
}

export function confinementOf(line: CommandLine): Confinement {
  const { namespaces, labelSelector } = line.values(confinementFlags);
  // An empty value is more likely an unset variable than a wish for everything, and is refused.
  if (line.has(confinementFlags.labelSelector) && labelSelector.trim() === '') {
    throw new ConfigError('--selector is empty: leave it out to reconcile every object');
  }
  return {
    namespaces: line.has(confinementFlags.namespaces) ? namespaces : undefined,
    labelSelector: labelSelector || undefined,
  };
}

/** @param home The namespace that the operator runs in, if it is known. */
export function electionOf(
  operator: Operator,
  line: CommandLine,
  home: string | undefined,
): ElectionOptions | undefined {
  const { isOn, name, namespace: given, ...timing } = line.values(electionFlags);
  if (!isOn) return undefined;
  const namespace = given || home;
  // To guess would let a copy on a laptop act beside the one in the cluster.
  if (!namespace) {
    throw new ConfigError(
      'this is not a pod, so its Lease has no namespace: give --leader-elect-resource-namespace, ' +
        'or --leader-elect=false if no other copy runs',
    );
  }
  checkNamespace(namespace);
  return { name: name || operator.name, namespace, ...timing };
}

export async function podNamespace(): Promise<string | undefined> {
  if (process.env.POD_NAMESPACE) return process.env.POD_NAMESPACE;
  const file = `${SERVICE_ACCOUNT_DIRECTORY}/namespace`;
  return existsSync(file) ? (await readTextFile(file, "pod's namespace")).trim() : undefined;
}
