import type { Server } from 'node:http';
import { Registry } from 'prom-client';
import { Manager } from '../manager/manager.js';
import { CommandLine, type Flag } from '../program/command-line.js';
import { connectionOptions, helpFlag, logFlags } from '../program/common-flags.js';
import { exitAfter, untilSignalled } from '../program/process.js';
import { addProcessMetrics } from '../program/process-metrics.js';
import { createLogger } from '../telemetry/logger.js';
import { ConfigError } from '../transport/errors.js';
import { healthRoute, metricsRoute, serve } from './endpoints.js';
import * as flags from './flags.js';
import { operatorManifests } from './manifests.js';
import { checkOperator, type Operator } from './operator.js';
import { operatorOptions } from './operator-options.js';
import { configured, confinementOf, electionOf, podNamespace } from './settings.js';
import { toYaml } from './yaml.js';

const DEBUG_FROM_VERBOSITY = 2;

/**
 * The whole of an operator's `main`. It reads the command line, serves health and metrics, takes a
 * Lease in the pod's namespace, and runs the controllers until SIGTERM or SIGINT. Then it ends the
 * process. With the argument `manifests` it prints the YAML that installs the operator instead.
 */
export function runOperator(
  operator: Operator,
  argv: readonly string[] = process.argv.slice(2),
): Promise<never> {
  return exitAfter(() =>
    untilSignalled(operator.name, async (signal) => {
      const outcome = await dispatch(operator, argv, signal);
      if (outcome) process.stdout.write(outcome);
      return 0;
    }),
  );
}

/** Resolves to what the command prints. */
export async function dispatch(
  operator: Operator,
  argv: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  checkOperator(operator);
  const command = argv[0] === 'manifests' ? argv[0] : undefined;
  const known = flags.flagGroups(operator, command).flatMap((group) => group.flags);
  const line = new CommandLine(argv.slice(command ? 1 : 0), known);
  if (line.value(helpFlag)) return flags.operatorHelp(operator, command);
  if (line.value(flags.versionFlag)) {
    return `${operator.name} ${operator.version ?? '(no version)'}\n`;
  }
  line.refuseArguments(['manifests']);
  if (command) return manifests(configured(operator, line), line, known);
  await run(configured(operator, line), line, signal);
  return '';
}

function manifests(operator: Operator, line: CommandLine, known: readonly Flag[]): string {
  const { namespace, image } = line.values(flags.manifestFlags);
  if (!namespace)
    throw new ConfigError('manifests needs --namespace, to say where it is installed');
  const consumed = Object.values<Flag>({ ...flags.manifestFlags, ...flags.confinementFlags });
  const passedOn = known.filter((flag) => line.has(flag) && !consumed.includes(flag));
  // A value that the pod would refuse is refused now.
  for (const flag of passedOn) line.value(flag);
  const args = [...new Map(passedOn.map((flag) => [flag.flag, line.texts(flag)]))].flatMap(
    ([name, texts]) => texts.map((text) => `--${name}=${text}`),
  );
  const lease = electionOf(operator, line, namespace) ?? false;
  return toYaml(
    operatorManifests(operator, { ...confinementOf(line), namespace, image, args, lease }),
  );
}

async function run(operator: Operator, line: CommandLine, signal: AbortSignal): Promise<void> {
  const { verbosity, format } = line.values(logFlags);
  const level = verbosity >= DEBUG_FROM_VERBOSITY ? 'debug' : 'info';
  const logger = createLogger({ format, level });
  const registry = new Registry();
  const manager = new Manager(
    operator.controllers,
    operatorOptions(operator, {
      ...connectionOptions(line),
      ...confinementOf(line),
      leaderElection: electionOf(operator, line, await podNamespace()),
      signal,
      logger,
      registry,
    }),
  );
  const status = manager.status.bind(manager);
  const names = operator.controllers.filter((one) => one.isEnabled).map(({ name }) => name);
  addProcessMetrics(registry, status);
  const servers: Server[] = [];
  try {
    for (const [flag, route] of [
      [flags.servingFlags.health, healthRoute(status, names)],
      [flags.servingFlags.metrics, metricsRoute(registry)],
    ] as const) {
      const address = line.value(flag);
      if (address) servers.push(await serve(route, { flag: flag.flag, address, logger }));
    }
    await manager.run();
    logger.info({}, 'Stopped');
  } finally {
    for (const server of servers) server.close().closeAllConnections();
  }
}
