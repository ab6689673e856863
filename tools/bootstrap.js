// Installs the dependencies if they are missing, so that `npm start` or `npm test` can be the first
// command in a clone. It can therefore import nothing but Node.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

// npm writes the first of these last, so an install that was interrupted is done again. So is one
// that left out the tools, as NODE_ENV=production does.
if (!['.package-lock.json', 'tsx'].every((name) => existsSync(join(root, 'node_modules', name)))) {
  console.error('Installing dependencies (first run only)…');
  const npm = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ['npm'];
  // The npm that runs this script passes its own flags down, and `prepare` would come back here.
  const overrides = ['--global=false', '--dry-run=false', '--include=dev', '--ignore-scripts'];
  const flags = [...overrides, '--no-audit', '--no-fund'];
  const [command, ...args] = [...npm, 'ci', `--prefix=${root}`, ...flags];
  process.exitCode = spawnSync(command, args, { stdio: ['ignore', 2, 2] }).status ?? 1;
}
