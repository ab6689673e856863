import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { controllers as all } from '@kcm/controllers';
import {
  ConfigError,
  Inspector,
  isAddressable,
  loadKubeconfig,
  messageOf,
  option,
  type ClusterConfig,
  type ValuesOf,
} from '@kcm/core';
import { choice, CommandLine, groupHelp } from '@kcm/core/program';
import { help } from '../flags/program-flags.js';
import { answer, type Question } from './answer.js';
import { CONSULTED } from './examiner.js';
import { asJson, asText, type Style } from './output.js';

const EXIT_STATUS = { settled: 0, unknown: 1, waiting: 2, stuck: 2 };

const whyFlags = {
  namespace: {
    ...option.string('namespace', '', "Where to look. Without it: the context's namespace."),
    short: 'n',
  },
  everywhere: {
    ...option.boolean('all-namespaces', false, 'Lists what is stuck in the whole cluster.'),
    short: 'A',
  },
  output: { ...choice('output', ['tree', 'json'], 'How to print the answer.'), short: 'o' },
  kubeconfig: option.string(
    'kubeconfig',
    '',
    'The cluster and credentials. Without it: $KUBECONFIG, and then ~/.kube/config.',
  ),
  context: option.string('context', '', "The kubeconfig's context, in place of its current one."),
  timeoutMs: option.duration('request-timeout', '10s', 'How long to wait for each request.'),
  help,
};
type Flags = ValuesOf<typeof whyFlags>;

const USAGE = `Says why an object is stuck, down to the cause. It only reads, and needs nothing in the cluster.

Usage:
  kubectl why KIND/NAME [-n NAMESPACE]    one object, such as deploy/web, svc/web or node/worker-1
  kubectl why [-n NAMESPACE]              everything that is stuck in a namespace
  kubectl why -A                          the same in the whole cluster

"kube-controller-manager why" is the same command.
Exit status: 0 if settled, 2 if waiting or stuck, and 1 if it could not tell.`;

/** The `why` subcommand. It prints its answer, and resolves to the exit status. */
export async function why(argv: readonly string[], signal: AbortSignal): Promise<number> {
  const known = Object.values(whyFlags);
  const line = new CommandLine(argv, known);
  const flags = line.values(whyFlags);
  if (flags.help) {
    process.stdout.write(`${USAGE}\n\n${groupHelp({ title: 'Its', flags: known })}\n`);
    return 0;
  }
  const object = objectIn(line.positionals, flags);
  const config = await clusterConfig(flags);
  const namespace = flags.namespace || (config.namespace ?? 'default');
  if (!isAddressable(namespace))
    throw new ConfigError(`no namespace can be named ${JSON.stringify(namespace)}`);

  // A CronJob without a zone follows the manager's clock, which is in UTC in its image and at providers.
  process.env.TZ = 'UTC';
  const controllers = new Map(
    CONSULTED.flatMap((name) =>
      all.filter((one) => one.name === `${name}-controller`).map((one) => [name, one] as const),
    ),
  );
  const inspector = new Inspector([...controllers.values()], config, {
    userAgent: 'kubectl-why',
    // As with kubectl, zero is no limit but the client's own.
    timeoutMs: flags.timeoutMs || 60_000,
    signal,
  });
  try {
    const question = { object, namespace: flags.everywhere ? undefined : namespace };
    const found = await answer(question, { inspector, controllers }, signal);
    signal.throwIfAborted();
    process.stdout.write((flags.output === 'json' ? asJson : asText)(found, styleFor(flags)));
    return EXIT_STATUS[found.state];
  } catch (cause) {
    if (cause instanceof ConfigError) throw cause;
    const where =
      signal.aborted || messageOf(cause).includes(config.server) ? '' : `${config.server}: `;
    throw new ConfigError(where + messageOf(cause), { cause });
  } finally {
    inspector.close();
  }
}

/** kubectl takes both `KIND/NAME` and `KIND NAME`. */
function objectIn(positionals: readonly string[], { everywhere }: Flags): Question['object'] {
  if (positionals.length === 0) return undefined;
  const [kind, name, extra] = positionals.join('/').split('/');
  if (!kind || !name || extra !== undefined)
    throw new ConfigError(
      'give one KIND/NAME, such as deployment/web, or none to list what is stuck',
    );
  if (everywhere) throw new ConfigError('-A lists what is stuck, and takes no object: use -n');
  return { kind, name };
}

/** The manager never falls back to ~/.kube/config, but a command that only reads should. */
function clusterConfig({ kubeconfig, context }: Flags): Promise<ClusterConfig> {
  const usual = join(homedir(), '.kube', 'config');
  const fallback = !process.env.KUBECONFIG && existsSync(usual) ? usual : undefined;
  return loadKubeconfig({ kubeconfig: kubeconfig || fallback, context });
}

function styleFor({ kubeconfig, context }: Flags): Style {
  const { stdout } = process;
  return {
    columns: stdout.isTTY ? stdout.columns : undefined,
    hasColour: stdout.isTTY && stdout.hasColors(),
    // Without these, a suggested command could act on another cluster.
    kubectlFlags: [
      ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []),
      ...(context ? [`--context=${context}`] : []),
    ],
  };
}
