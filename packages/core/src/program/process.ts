import { setTimeout as sleep } from 'node:timers/promises';
import { printable } from '../telemetry/logger.js';
import { ConfigError } from '../transport/errors.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'];
/** How long the end waits for a reader of our output who may never come. */
const FLUSH_MS = 2000;

/**
 * Runs a program, whose signal aborts at SIGINT or SIGTERM, and resolves to its exit status. A
 * `ConfigError` becomes one line on standard error, which begins with `name`, and the status 1.
 */
export async function untilSignalled(
  name: string,
  run: (signal: AbortSignal) => Promise<number>,
): Promise<number> {
  const stop = new AbortController();
  // A repeat does not cut the drain short: under npm, one Ctrl-C arrives twice.
  const onSignal = (): void => {
    stop.abort(new Error('interrupted'));
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    return await run(stop.signal);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    process.stderr.write(`${name}: ${printable(error.message)}\n`);
    return 1;
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
  }
}

/* eslint-disable no-restricted-properties -- to end the process is what the caller asks for */

/** Runs `main`, lets its output be read, and ends the process with the status that it gave. */
export async function exitAfter(main: () => Promise<number>): Promise<never> {
  // Whoever read our output may have gone, as `head` does.
  process.stdout.on('error', () => process.exit(1));
  process.stderr.on('error', () => undefined);
  const signalled = new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.on(signal, resolve);
  });

  const status = await main();
  // A report is worth waiting for, as under a pager, until we are told to stop. A log is not.
  const output = flushed(process.stdout);
  await Promise.race([output, signalled]);
  await Promise.race([Promise.all([output, flushed(process.stderr)]), sleep(FLUSH_MS)]);
  // A credential plugin must not keep the process alive.
  process.exit(status);
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}
