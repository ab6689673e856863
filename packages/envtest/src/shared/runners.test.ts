import { execFile } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { build } from 'esbuild';
import { eventually, findBinaries, sharedCluster } from '../index.js';
import { leftoversIn, temporaryDirectories } from '../leftovers.fixture.js';

const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));
const makeDirectory = temporaryDirectories();
const modules = join(makeDirectory(), 'node_modules');

/** Lays out node_modules as a user has it: our packages compiled, and the rest as installed here. */
beforeAll(async () => {
  await findBinaries();
  for (const name of ['core', 'envtest']) {
    const [from, to] = [join(ROOT, 'packages', name), join(modules, '@kcm', name)];
    const entryPoints = readdirSync(join(from, 'src'), { recursive: true })
      .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file))
      .map((file) => join(from, 'src', file));
    await build({ entryPoints, outdir: join(to, 'dist'), target: 'node20' });
    copyFileSync(join(from, 'package.json'), join(to, 'package.json'));
    const nested = join(from, 'node_modules');
    if (existsSync(nested)) symlinkSync(nested, join(to, 'node_modules'));
  }
  for (const name of readdirSync(join(ROOT, 'node_modules'))) {
    if (/^(?!\.|@kcm$)/.test(name))
      symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  }
}, 900_000);

/** Runs Node in a new CommonJS project, checks that it leaves nothing, and returns its output. */
async function runProject(name, files, args) {
  const [cwd, temporary] = [join(modules, '..', name), makeDirectory()];
  mkdirSync(cwd);
  for (const [file, text] of Object.entries({ 'package.json': '{}', ...files })) {
    writeFileSync(join(cwd, file), text);
  }
  const env = { ...process.env, TMPDIR: temporary, NO_COLOR: '1', FORCE_COLOR: '0' };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd, env }).catch(
    (error) => Promise.reject(new Error(error.message + error.stdout)),
  );
  await eventually(() => expect(leftoversIn(temporary)).toEqual([]));
  return stdout + stderr;
}

describe('a CommonJS project', () => {
  it("shares one control plane between jest's files through the preset", async () => {
    const meeting = (mine, theirs) => `
      const { cluster, core } = envtest;
      test('meets the other file', async () => {
        expect(await cluster.kubectl('get', 'nodes')).toContain('node-1');
        await cluster.namespace();
        await cluster.client.create(core.Namespaces, { metadata: { name: '${mine}' } });
        await cluster.eventually(core.Namespaces, { name: '${theirs}' });
      });`;
    const files = {
      'jest.config.js': "module.exports = { preset: '@kcm/envtest' };",
      'envtest.config.js': 'module.exports = { nodes: 1 };',
      'a.test.js': meeting('a', 'b'),
      'b.test.js': meeting('b', 'a'),
    };
    const jest = [join(modules, 'jest/bin/jest.js'), '--maxWorkers=2'];
    expect(await runProject('jest', files, jest)).toMatch(/Tests: +2 passed/);
  });

  it('can require it from node:test, and ends cleanly even without a stop', async () => {
    const test = `
      const assert = require('node:assert');
      const { startCluster } = require('@kcm/envtest');
      require('node:test')('starts', async () => {
        assert.match(await (await startCluster()).namespace(), /^test-/);
      });`;
    const output = await runProject('node', { 'a.test.js': test }, [
      '--test',
      '--test-reporter=tap',
    ]);
    expect(output).toContain('# pass 1');
  });

  it('shares one with vitest, and disposes with `await using`', async () => {
    const files = {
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
    };
    const vitest = [join(modules, 'vitest/vitest.mjs'), 'run'];
    expect(await runProject('vitest', files, vitest)).toMatch(/Tests +1 passed/);
  });
});

it('says what to do when no cluster is shared', async () => {
  await expect(sharedCluster()).rejects.toThrow('call shareCluster in a global set-up');
});
