import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { ROOT } from '../libraries/libraries.js';

let root;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'kcm-scaffold-'));
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
});
afterEach(() => rmSync(root, { recursive: true }));

function node(cwd, ...args) {
  const flags = ['--conditions=@kcm/source', '--import=tsx'];
  return spawnSync(process.execPath, [...flags, ...args], { cwd, encoding: 'utf8' });
}
const newController = (...args) => node(root, join(ROOT, 'tools/scaffold/main.ts'), ...args);

it('makes a package that gives a controller of that name', () => {
  const { status, stdout } = newController('ttl-after-finished');
  expect(status).toBe(0);
  const [listed] = stdout.split('\n\n');
  expect(listed.split('\n')).toEqual([
    'packages/ttl-after-finished/package.json',
    'packages/ttl-after-finished/README.md',
    'packages/ttl-after-finished/src/controller.test.ts',
    'packages/ttl-after-finished/src/controller.ts',
    'packages/ttl-after-finished/src/index.ts',
    'docs/controllers/ttl-after-finished.md',
  ]);
  for (const path of listed.split('\n')) {
    expect(readFileSync(join(root, path), 'utf8')).not.toMatch(/scaffolded|replicaset/i);
  }

  const loaded = node(
    join(root, 'packages/ttl-after-finished'),
    '--input-type=module',
    '--eval',
    `import { ttlAfterFinishedController } from '@kcm/ttl-after-finished';
    console.log(ttlAfterFinishedController.name);`,
  );
  expect(loaded.stdout).toBe('ttl-after-finished-controller\n');
});

it.each([
  [[], 'give one name'],
  [['../job'], '"../job" will not do'],
  [['job-controller'], 'without "controller"'],
  [['taken'], 'packages/taken already exists'],
])('refuses %j and writes nothing', (args, message) => {
  mkdirSync(join(root, 'packages/taken'), { recursive: true });
  expect(newController(...args)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(root).toSorted()).toEqual(['node_modules', 'packages']);
  expect(readdirSync(join(root, 'packages'), { recursive: true })).toEqual(['taken']);
});
