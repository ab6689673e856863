import { ConfigError, type Controller } from '@kcm/core';
import { CommandLine, connectionOptions, flagsOf, type Flag } from '@kcm/core/program';
import { FeatureGates } from './feature-gates.js';
import { flagGroups } from './flag-groups.js';
import { ignoredFlags, refusedFlags } from './go-flags.js';
import * as flags from './program-flags.js';
import { select } from './selection.js';

/** `--once` ends when the queues are quiet, which they never are if many autoscalers keep coming round. */
const SINGLE_PASS = new Map([['horizontal-pod-autoscaler-sync-period', 24 * 3_600_000]]);

export type Settings = ReturnType<typeof readSettings>;

/** Reads arguments that may hold any flag of ours or of Go's. */
export function parseFlags(
  argv: readonly string[],
  controllers: readonly Controller[],
): CommandLine {
  const groups = [...flagGroups(controllers), ...ignoredFlags(controllers)];
  const known = groups.flatMap((group) => group.flags);
  return new CommandLine(argv, [...known, ...refusedFlags(controllers)]);
}

/** Everything that the flags say, checked. It throws a `ConfigError` for the first mistake. */
export function readSettings(line: CommandLine, all: readonly Controller[]) {
  line.refuseArguments(['explain']);
  for (const flag of refusedFlags(all)) line.value(flag);
  const gates = new FeatureGates(line.value(flags.selectionFlags.gates), all);
  const { chosen, ...selection } = select(line.value(flags.selectionFlags.controllers), all);
  const dryRun = line.values(flags.dryRunFlags);
  if (dryRun.once && !dryRun.isOn) throw new ConfigError('--once needs --dry-run');
  const serving = line.values(flags.servingFlags);
  if (!serving.certFile !== !serving.keyFile) {
    throw new ConfigError('--tls-cert-file and --tls-private-key-file must be given together');
  }
  // A dry run is often made beside a manager that has the port.
  const port = dryRun.isOn && !line.has(flags.servingFlags.port) ? 0 : serving.port;
  const running = (some: readonly Controller[]) => ({
    controllers: some.map((one) => configured(one, line, gates)),
    ...withoutEffect(line, all, some),
  });
  return {
    ...running(chosen),
    /** What differs if Go may be running. */
    besideGo: running(chosen.filter(({ name }) => !selection.leftToGo.includes(name))),
    ...selection,
    cluster: clusterOptions(line),
    election: line.values(flags.electionFlags),
    dryRun,
    serving: { ...serving, port },
    authentication: line.values(flags.authenticationFlags),
    authorization: line.values(flags.authorizationFlags),
    log: line.values(flags.logFlags),
    ignoredGates: gates.ignored,
    /** The flags that are no controller's, with their values. */
    ownFlags: flagGroups([])
      .flatMap((group) => group.flags)
      .map((option) => ({ option, value: line.value(option) })),
  };
}

function clusterOptions(line: CommandLine) {
  const { kubeconfig, server, qps, burst, ...rest } = line.values(flags.clusterFlags);
  return { ...rest, ...connectionOptions(line) };
}

function configured(controller: Controller, line: CommandLine, gates: FeatureGates): Controller {
  const fixed = line.value(flags.dryRunFlags.once) ? SINGLE_PASS : undefined;
  const values = Object.entries(controller.options).map(([key, flag]): [string, unknown] => [
    key,
    flag.kind === 'gate' ? gates.get(flag.flag) : (fixed?.get(flag.flag) ?? line.value(flag)),
  ]);
  return controller.with(Object.fromEntries(values));
}

/** The flags given that change nothing, with those that concern security set apart. */
function withoutEffect(
  line: CommandLine,
  all: readonly Controller[],
  chosen: readonly Controller[],
) {
  const given = (some: readonly Flag[]): string[] =>
    some.filter((flag) => line.has(flag)).map(({ flag }) => `--${flag}`);
  const ignored = ignoredFlags(chosen);
  const ignoredSecurityFlags = ignored
    .filter(({ isSecurity }) => isSecurity)
    .map(({ reason, flags: group }) => ({ reason, names: given(group) }))
    .filter(({ names }) => names.length > 0);
  const unused = new Set(
    given([...ignored.flatMap((group) => group.flags), ...all.flatMap(flagsOf)]),
  );
  for (const name of given(chosen.flatMap(flagsOf))) unused.delete(name);
  for (const name of ignoredSecurityFlags.flatMap(({ names }) => names)) unused.delete(name);
  return { ignoredFlags: [...unused], ignoredSecurityFlags };
}
