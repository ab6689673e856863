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
    name: 'jest-typescript',
    does: 'loads a controller in TypeScript under jest with no flag, beside every built-in one',
    files: {
      'package.json': '{ "type": "module" }',
      'jest.config.js': "export default { preset: '@kcm/envtest' };",
      'envtest.config.js': `
        import { controllers } from '@kcm/controllers';
        export default { nodes: 1, controllerManager: controllers };`,
      'image.js': "export const image = 'example.com/real';",
      'controller.ts': `
        import { allow, ConfigMaps, controllerReference, defineController, Deployments, owned, subresource } from '@kcm/core';
        import { image } from './image.js';
        export const site = defineController({
          name: 'site',
          for: ConfigMaps,
          related: { children: owned(Deployments) },
          permissions: [allow(Deployments, 'create'), allow(subresource(ConfigMaps, 'finalizers'), 'update')],
          async reconcile(map, { api, related }): Promise<void> {
            const { namespace, name } = map.metadata;
            if (name === 'broken') throw new TypeError('no luck');
            if (name !== 'web' || related.children.length > 0) return;
            const labels = { app: name };
            await api.create(Deployments, {
              metadata: { namespace, name, ownerReferences: [controllerReference(ConfigMaps, map)] },
              spec: {
                selector: { matchLabels: labels },
                template: { metadata: { labels }, spec: { containers: [{ name, image }] } },
              },
            });
          },
        });`,
      'site.test.ts': `
        import { ApiError, ConfigMaps, Deployments, Pods } from '@kcm/core';
        import { eventually, sharedCluster } from '@kcm/envtest';
        import { site } from './controller.js';
        jest.mock('./image.js', () => ({ image: 'example.com/mock' }));
        test('runs', async () => {
          expect(new URL(import.meta.url).pathname).toMatch(/site.test.ts$/);
          await using cluster = await sharedCluster();
          await cluster.run([site]);
          const namespace: string = await cluster.namespace();
          const at = { namespace, name: 'web' };
          await cluster.client.create(ConfigMaps, { metadata: at });
          await expect(cluster.client.create(ConfigMaps, { metadata: at })).rejects.toThrow(ApiError);
          await cluster.eventually(Deployments, at, ({ status }) => status?.readyReplicas === 1);
          const pods = async () => (await cluster.client.list(Pods, { namespace })).items;
          expect((await pods())[0].spec.containers[0].image).toBe('example.com/mock');

          await cluster.client.create(ConfigMaps, { metadata: { namespace, name: 'broken' } });
          await eventually(async () => {
            const never = cluster.eventually(Deployments, at, () => false, { timeoutMs: 0 });
            // The second is from the process that shares the cluster.
            await expect(never).rejects.toThrow(/no luck.*deployment-controller decided/s);
          });
          await cluster.client.delete(ConfigMaps, at);
          await eventually(async () => expect(await pods()).toEqual([]));
        });`,
    },
    command: ['../node_modules/.bin/jest'],
    passed: /Tests: +1 passed/,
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
