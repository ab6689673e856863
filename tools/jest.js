// Runs the tests under the working directory, passing any arguments on to jest.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const args = process.argv.slice(2);
const { status, signal } = spawnSync(
  process.execPath,
  [
    '--experimental-vm-modules',
    '--disable-warning=ExperimentalWarning',
    fileURLToPath(import.meta.resolve('jest/bin/jest')),
    `--config=${fileURLToPath(new URL('../jest.config.js', import.meta.url))}`,
    `--roots=${process.cwd()}`,
    // Most files start a control plane, so they run one at a time unless a package asks otherwise.
    ...(args.some((arg) => arg.startsWith('--maxWorkers')) ? [] : ['--runInBand']),
    // A package whose behaviour is all tested in e2e has none, but a mistyped file name is still an error.
    ...(args.length === 0 ? ['--passWithNoTests'] : args),
  ],
  { stdio: 'inherit' },
);
if (signal) console.error(`jest was ended by ${signal}`);
process.exitCode = status ?? 1;
