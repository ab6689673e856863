import type { Controller } from '@kcm/core';
import {
  declaredGates,
  explainFlags,
  flagGroups,
  ignoredFlags,
  type Flag,
} from '@kcm/kube-controller-manager/reference';

/** Values at the edges of what flags take. A flag that refuses one that it took has narrowed. */
const PROBES = `-1 0 0.5 1 1000 65535 1000000 0s 1ms 1s 8760h true raw text json leases VersionTLS12
  VersionTLS13 application/json application/vnd.kubernetes.protobuf 127.0.0.1 ::1 /a*`.split(/\s+/);

/** One line for each thing that the command line promises. A later release must give every line again. */
export function commandLinePromises(controllers: readonly Controller[]): string[] {
  const honoured = flagGroups(controllers).flatMap(({ flags }) => flags);
  const accepted = [...honoured, ...ignoredFlags(controllers).flatMap(({ flags }) => flags)];
  const lines = [
    ...accepted.map(
      ({ flag, kind }) => `--${flag} is accepted ${kind === 'boolean' ? 'alone' : 'with a value'}`,
    ),
    ...honoured.flatMap((flag) => promisesOf('--', flag)),
    ...Object.values<Flag>(explainFlags).flatMap((flag) => promisesOf('explain --', flag)),
    ...declaredGates(controllers).map(
      (gate) => `gate ${gate.flag} defaults to ${String(gate.default)}`,
    ),
    ...controllers.flatMap(({ name, aliases, serviceAccount }) => [
      `${name} acts as ${serviceAccount}`,
      ...aliases.map((alias) => `${name} is also ${alias}`),
    ]),
  ];
  return [...new Set(lines)].sort();
}

function promisesOf(prefix: string, flag: Flag): string[] {
  const taken = PROBES.filter((text) => takes(flag, text));
  return [
    `defaults to "${flag.format(flag.default)}"`,
    ...(flag.short ? [`is also -${flag.short}`] : []),
    ...(taken.length === PROBES.length ? ['takes any text'] : taken.map((text) => `takes ${text}`)),
  ].map((promise) => `${prefix}${flag.flag} ${promise}`);
}

function takes(flag: Flag, text: string): boolean {
  try {
    flag.check(flag.parse(text));
    return true;
  } catch {
    return false;
  }
}
