import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { ROOT } from '../libraries/libraries.js';
import { scaffold } from './scaffold.js';

const root = mkdtempSync(join(tmpdir(), 'kcm-scaffold-'));
afterAll(() => rmSync(root, { recursive: true }));
symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
for (const [path, text] of Object.entries({
  'package.json': '{}',
  'nx.json': '{ "useDaemonProcess": false, "analytics": false }',
  'packages/storage/taken/package.json': '{}',
  'packages/controllers/package.json': '{ "version": "0.1.0" }',
  'packages/controllers/src/index.ts':
    "import { hpa } from '@kcm/hpa';\n\nexport const controllers = [\n  hpa,\n];\n",
})) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('NX_')),
);
const run = (cwd, ...args) => spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' });
const newController = (...args) =>
  run(
    root,
    join(ROOT, 'node_modules/.bin/nx'),
    'generate',
    '@kcm/tools:controller',
    ...args,
    '--skipInstall',
  );
const read = (path) => readFileSync(join(root, path), 'utf8');

it("makes a package that gives a controller with Go's names, and lists, tests and documents it", () => {
  expect(newController('workloads/ttl-after-finished')).toMatchObject({ status: 0 });
  for (const path of [
    'packages/workloads/ttl-after-finished/package.json',
    'packages/workloads/ttl-after-finished/README.md',
    'packages/workloads/ttl-after-finished/src/controller.test.ts',
    'packages/workloads/ttl-after-finished/src/controller.ts',
    'packages/workloads/ttl-after-finished/src/index.ts',
    'e2e/parity/ttl-after-finished.test.ts',
    'docs/controllers/ttl-after-finished.md',
  ]) {
    expect(read(path)).not.toMatch(/scaffolded|replicaset/i);
  }
  expect(read('packages/controllers/src/index.ts'))
    .toBe(`import { hpa } from '@kcm/hpa';\nimport { ttlAfterFinishedController } from '@kcm/ttl-after-finished';

export const controllers = [hpa, ttlAfterFinishedController];
`);
  expect(JSON.parse(read('packages/controllers/package.json')).dependencies).toEqual({
    '@kcm/hpa': '^0.1.0',
    '@kcm/ttl-after-finished': '^0.1.0',
  });

  const loaded = run(
    join(root, 'packages/workloads/ttl-after-finished'),
    '--conditions=@kcm/source',
    '--import=tsx',
    '--input-type=module',
    '--eval',
    `import { ttlAfterFinishedController as made } from '@kcm/ttl-after-finished';
    console.log(made.name, ...made.aliases);`,
  );
  expect(loaded.stdout).toBe('ttl-after-finished-controller ttl-after-finished\n');
});

it('fails with the reason when it refuses', () => {
  const { status, stdout, stderr } = newController('job');
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('"job" will not do')]);
});

it.each([
  ['', '', 'give a family and a name'],
  ['../job', '', '"../job" will not do'],
  ['workloads/job-controller', '', 'without "controller"'],
  ['workloads/taken', '', 'packages/storage/taken already exists'],
  ['controllers/job', '', 'is a package, and not a family'],
  ['workloads/job', 'jobs-controller', 'Go has no controller named'],
])('refuses "%s" %s', async (path, goName, message) => {
  await expect(scaffold(root, path, goName)).rejects.toThrow(message);
});
