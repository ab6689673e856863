import { ConfigError, printable, type Controller } from '@kcm/core';
import { controllers as all } from '@kcm/controllers';
import { programHelp } from './flags/help.js';
import { help, version } from './flags/program-flags.js';
import { parseFlags, readSettings } from './flags/settings.js';
import { run } from './run.js';
import { KUBERNETES, VERSION } from './version.js';

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM'];

/** Runs the program, handling SIGINT and SIGTERM meanwhile, and resolves to its exit status. */
export async function main(argv: readonly string[], controllers = all): Promise<number> {
  const stop = new AbortController();
  // A repeat does not cut the drain short: under npm, one Ctrl-C arrives twice.
  const onSignal = (): void => {
    stop.abort(new Error('interrupted'));
  };
  for (const name of STOP_SIGNALS) process.on(name, onSignal);
  try {
    return await dispatch(argv, controllers, stop.signal);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    process.stderr.write(`kube-controller-manager: ${printable(error.message)}\n`);
    return 1;
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, onSignal);
  }
}

async function dispatch(
  argv: readonly string[],
  controllers: readonly Controller[],
  signal: AbortSignal,
): Promise<number> {
  if (argv[0] === 'explain') {
    const { explain } = await import('./explain/command.js');
    return print(await explain(argv.slice(1), signal));
  }
  const line = parseFlags(argv, controllers);
  if (line.value(help)) return print(programHelp(controllers));
  if (line.value(version)) {
    const { major, minor } = KUBERNETES;
    return print(`kube-controller-manager-ts v${VERSION}, for Kubernetes v${major}.${minor}\n`);
  }
  return run(readSettings(line, controllers), signal);
}

function print(text: string): number {
  process.stdout.write(text);
  return 0;
}
