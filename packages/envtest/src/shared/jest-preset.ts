import { fileURLToPath } from 'node:url';

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export default {
  globalSetup: beside('jest-setup.js'),
  globalTeardown: beside('jest-teardown.js'),
  testEnvironment: beside('jest-environment.js'),
  // Longer than `eventually` waits, so that its explanation is the one that is shown.
  testTimeout: 120_000,
};
