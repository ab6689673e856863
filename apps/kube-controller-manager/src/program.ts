import type { Controller } from '@kcm/core';
import { untilSignalled } from '@kcm/core/program';
import { controllers as all } from '@kcm/controllers';
import { programHelp } from './flags/help.js';
import { help, version } from './flags/program-flags.js';
import { parseFlags, readSettings } from './flags/settings.js';
import { run } from './run.js';
import { KUBERNETES, VERSION } from './version.js';

/** Runs the program, handling SIGINT and SIGTERM meanwhile, and resolves to its exit status. */
export function main(argv: readonly string[], controllers = all): Promise<number> {
  return untilSignalled('kube-controller-manager', (signal) => dispatch(argv, controllers, signal));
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
  if (argv[0] === 'why') return (await import('./why/command.js')).why(argv.slice(1), signal);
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
