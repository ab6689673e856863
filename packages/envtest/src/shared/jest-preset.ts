import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** A project that has set Babel up keeps jest's own transform. */
const usesBabel = readdirSync('.').some((name) => /^(babel\.config\.|\.babelrc)/.test(name));

/** A file with no `import` or `export` stays a script, and so is not made strict. */
const SWC_OPTIONS = { isModule: 'unknown', jsc: { target: 'es2022' } };

export default {
  ...(!usesBabel && {
    transform: {
      '\\.[cm]?[jt]sx?$': [createRequire(import.meta.url).resolve('@swc/jest'), SWC_OPTIONS],
    },
  }),
  resolver: beside('jest-resolver.js'),
  globalSetup: beside('jest-setup.js'),
  globalTeardown: beside('jest-teardown.js'),
  testEnvironment: beside('jest-environment.js'),
  // Longer than `eventually` waits, so that its explanation is the one that is shown.
  testTimeout: 120_000,
};
