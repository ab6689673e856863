/** A test file that passes only if another one sees the same cluster at the same time. */
const meeting = (mine, theirs) => `
  const { cluster, core } = envtest;
  test('meets the other file', async () => {
    expect(await cluster.kubectl('get', 'nodes')).toContain('node-1');
    await cluster.namespace();
    await cluster.client.create(core.Namespaces, { metadata: { name: '${mine}' } });
    await cluster.eventually(core.Namespaces, { name: '${theirs}' });
  });`;

/** Projects that use envtest from each test runner. Their parent folder has the node_modules. */
export const RUNNERS = [
  {
    name: 'jest',
    does: "shares one control plane between jest's files",
    files: {
      'jest.config.js': "module.exports = { preset: '@kcm/envtest' };",
      'envtest.config.js': 'module.exports = { nodes: 1 };',
      'a.test.js': meeting('a', 'b'),
      'b.test.js': meeting('b', 'a'),
    },
    command: ['../node_modules/.bin/jest', '--maxWorkers=2'],
    passed: /Tests: +2 passed/,
  },
  {
    name: 'node',
    does: 'requires it from node:test, never stops it',
    files: {
      'a.test.js': `
        const assert = require('node:assert');
        const { startCluster } = require('@kcm/envtest');
        require('node:test')('starts', async () => {
          assert.match(await (await startCluster()).namespace(), /^test-/);
        });`,
    },
    command: ['node', '--test', '--test-reporter=tap'],
    passed: /# pass 1/,
  },
  {
    name: 'vitest',
    does: 'shares one with vitest, uses `await using`',
    files: {
      'vitest.config.mjs':
        "export default { test: { globalSetup: 'setup.mjs', testTimeout: 120_000 } };",
      'setup.mjs': `
        import { shareCluster } from '@kcm/envtest';
        export default async function () {
          const cluster = await shareCluster();
          return () => cluster.stop();
        }`,
      'a.test.mts': `
        import { expect, test } from 'vitest';
        import { sharedCluster } from '@kcm/envtest';
        test('connects', async () => {
          let stopped;
          {
            await using cluster = await sharedCluster();
            expect(await cluster.namespace()).toMatch(/^test-/);
            stopped = cluster.stopped;
          }
          expect(stopped.aborted).toBe(true);
        });`,
    },
    command: ['../node_modules/.bin/vitest', 'run'],
    passed: /Tests +1 passed/,
  },
];
