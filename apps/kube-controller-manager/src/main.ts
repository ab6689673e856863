import { main } from './program.js';
import { applyV8Settings } from './v8-settings.js';

applyV8Settings();

// Whoever read our output may have gone, as `head` does.
process.stdout.on('error', () => process.exit(1));
process.stderr.on('error', () => undefined);

const status = await main(process.argv.slice(2));
// Writes to a pipe may still be pending, and a credential plugin must not keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit(status)));
