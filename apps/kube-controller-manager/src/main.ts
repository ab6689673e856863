import { setTimeout as sleep } from 'node:timers/promises';
import { collectWhenIdle } from './idle-collection.js';
import { main, STOP_SIGNALS } from './program.js';
import { applyV8Settings } from './v8-settings.js';

/** How long the end waits for a reader of our output who may never come. */
const FLUSH_MS = 2000;

applyV8Settings();
collectWhenIdle();

// Whoever read our output may have gone, as `head` does.
process.stdout.on('error', () => process.exit(1));
process.stderr.on('error', () => undefined);

const signalled = new Promise((resolve) => {
  for (const name of STOP_SIGNALS) process.on(name, resolve);
});
const flushed = (stream: NodeJS.WriteStream): Promise<unknown> =>
  new Promise((resolve) => stream.write('', resolve));

const status = await main(process.argv.slice(2));
// A report is worth waiting for, as under a pager, until we are told to stop. A log is not.
const output = flushed(process.stdout);
await Promise.race([output, signalled]);
await Promise.race([Promise.all([output, flushed(process.stderr)]), sleep(FLUSH_MS)]);
// A credential plugin must not keep the process alive.
process.exit(status);
