import { ConfigError, createLogger, option, runControllers } from '@kcm/core';
import { controllers } from './controllers.js';
import { CommandLine } from './flags/command-line.js';

const flags = {
  kubeconfig: option.string('kubeconfig', ''),
  master: option.string('master', ''),
  controllers: option.list('controllers', ['*']),
  gates: option.list('feature-gates', []),
  accounts: option.boolean('use-service-account-credentials', false),
  elect: option.boolean('leader-elect', true),
  name: option.string('leader-elect-resource-name', 'kube-controller-manager'),
  namespace: option.string('leader-elect-resource-namespace', 'kube-system'),
  leaseDurationMs: option.duration('leader-elect-lease-duration', '15s'),
  renewDeadlineMs: option.duration('leader-elect-renew-deadline', '10s'),
  retryPeriodMs: option.duration('leader-elect-retry-period', '2s'),
  port: option.integer('secure-port', 10257),
  qps: option.number('kube-api-qps', 20),
  burst: option.integer('kube-api-burst', 30),
  verbosity: { ...option.integer('v', 0), short: 'v' },
};

/** Runs the program, handling SIGINT and SIGTERM meanwhile, and resolves to its exit status. */
export async function main(argv: readonly string[]): Promise<number> {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  try {
    const options = controllers.flatMap((one) => Object.values(one.options));
    const line = new CommandLine(argv, [...Object.values(flags), ...options]);
    const values = line.values(flags);
    const gates = new Map(values.gates.map((pair) => pair.split('=') as [string, string]));
    const chosen = controllers
      .filter(({ name, aliases }) =>
        ['*', name, ...aliases].some((one) => values.controllers.includes(one)),
      )
      .map((one) => {
        const entries = Object.entries(one.options).map(([key, flag]): [string, unknown] => {
          const gate = gates.get(flag.flag);
          return [key, gate === undefined ? line.value(flag) : flag.parse(gate)];
        });
        return one.with(Object.fromEntries(entries));
      });
    await runControllers(chosen, {
      kubeconfig: values.kubeconfig || undefined,
      server: values.master || undefined,
      signal: stop.signal,
      logger: createLogger({ level: values.verbosity >= 2 ? 'debug' : 'info' }),
      rateLimit: values,
      useServiceAccountCredentials: values.accounts,
      leaderElection: values.elect ? values : undefined,
    });
    return 0;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    process.stderr.write(`kube-controller-manager: ${error.message}\n`);
    return 1;
  }
}
