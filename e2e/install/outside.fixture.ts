import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';
import { execute } from '../app/program.fixture.js';

export const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));

/** An install may have to download every dependency. */
export const INSTALL_TIMEOUT_MS = 900_000;

/** A user's shell: npm's own settings stay, and what npm, Nx and git said of this checkout goes. */
export const userEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(npm_(?!config_)|npm_config_(local_prefix|workspace)|NX_|GIT_(DIR|INDEX|WORK))/.test(
          name,
        ),
    ),
  ),
  PATH: process.env.PATH.split(':')
    .filter((directory) => !directory.endsWith('node_modules/.bin'))
    .join(':'),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  NO_COLOR: '1',
  FORCE_COLOR: '0',
};

/** Runs a command that must succeed. */
export async function run(cwd, [command, ...args], env = {}) {
  const result = await execute(command, args, { cwd, env: { ...userEnv, ...env } });
  if (result.status === 0) return result;
  throw new Error(`${command} ${args.join(' ')} failed:\n${result.stdout}${result.stderr}`);
}

/** Returns a function that makes folders outside the checkout, which go when the file's tests end. */
export function foldersOutside() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'kcm-install-')));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return (name, files = {}) => {
    mkdirSync(join(root, name), { recursive: true });
    for (const [file, text] of Object.entries(files)) writeFileSync(join(root, name, file), text);
    return join(root, name);
  };
}
