export default {
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['/dist/', '/\\.nx/'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'] },
  transform: { '\\.ts$': '<rootDir>/tools/jest-transform.js' },
  testEnvironmentOptions: { customExportConditions: ['@kcm/source', 'node'] },
  // A test waits for conditions, each with a limit of its own. This one only catches a hang.
  testTimeout: 180_000,
};
