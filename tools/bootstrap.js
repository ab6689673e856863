// Installs the dependencies if they are missing, so that `npm start` or `npm test` can be the first
// command in a clone. It can therefore import nothing but Node.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

// npm writes this file last, so an install that was interrupted is done again.
if (!existsSync(join(root, 'node_modules', '.package-lock.json'))) {
  console.error('Installing dependencies (first run only)…');
  const npm = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ['npm'];
  const flags = ['--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  const [command, ...args] = [...npm, 'ci', `--prefix=${root}`, ...flags];
  process.exitCode = spawnSync(command, args, { stdio: ['ignore', 2, 2] }).status ?? 1;
}
