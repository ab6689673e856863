import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Deployments, Pods } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { workload } from '../app/program.fixture.js';
import { foldersOutside, INSTALL_TIMEOUT_MS, REPOSITORY, run, userEnv } from './outside.fixture.js';

const folder = foldersOutside();
const clone = folder('clone');
let cluster;

beforeAll(async () => {
  // A copy and not a git clone, so that uncommitted work is what is tested.
  const filter = (path) => !['.git', '.nx', 'dist', 'node_modules'].includes(basename(path));
  cpSync(REPOSITORY, clone, { recursive: true, filter });
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  await run(clone, [...git, 'init']);
  await run(clone, [...git, 'add', '.']);
  await run(clone, [...git, 'commit', '--no-gpg-sign', '--no-verify', '--message=Test']);
  cluster = await startCluster({ nodes: 1 });
}, INSTALL_TIMEOUT_MS);
afterAll(() => cluster?.stop());

/** Has the program roll a Deployment from one image to another, and stop cleanly. */
async function rollOutWith(program) {
  const flags = [
    `--kubeconfig=${cluster.managerKubeconfig}`,
    '--use-service-account-credentials',
    '--secure-port=0',
  ];
  const manager = spawn(program, flags, { env: userEnv, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(manager, 'close');
  let log = '';
  manager.stderr.on('data', (text) => (log += text));
  try {
    const at = { namespace: await cluster.namespace(), name: 'web' };
    await cluster.apply(workload('Deployment', at.name, 2), at);
    const runs = (image) => async () => {
      const { items } = await cluster.client.list(Pods, { namespace: at.namespace });
      expect(items.map(({ spec }) => spec.containers[0].image)).toEqual([image, image]);
    };
    await eventually(runs('app:1'), { explain: () => log });
    await cluster.kubectl('set', 'image', '-n', at.namespace, 'deployment/web', 'app=app:2');
    await eventually(runs('app:2'), { explain: () => log });
    await cluster.eventually(Deployments, at, ({ status }) => {
      expect(status).toMatchObject({ observedGeneration: 2, updatedReplicas: 2, readyReplicas: 2 });
    });
  } finally {
    manager.kill();
    await exited;
  }
  expect(manager.exitCode).toBe(0);
}

it(
  'packs as the first command in a clone, and installs globally from the tarball',
  async () => {
    const { stdout } = await run(clone, ['npm', 'pack', '--json']);
    const [{ filename, files }] = Object.values(JSON.parse(stdout));
    const paths = files.map(({ path }) => path);
    expect(paths).toContain('LICENSE');
    const notices = 'apps/kube-controller-manager/dist/LICENSES.txt';
    expect(paths).toContain(notices);
    expect(readFileSync(join(clone, notices), 'utf8')).toMatch(/^# pino\n\nThe MIT License/m);
    expect(paths.filter((path) => /\.ts$|node_modules/.test(path))).toEqual([]);

    const prefix = folder('global');
    await run(prefix, ['npm', 'install', '--global', `--prefix=${prefix}`, join(clone, filename)]);
    await rollOutWith(join(prefix, 'bin/kube-controller-manager'));
    const plugin = await run(prefix, [join(prefix, 'bin/kubectl-why'), '--help']);
    expect(plugin.stdout).toContain('kubectl why KIND/NAME');
  },
  INSTALL_TIMEOUT_MS,
);

it(
  'installs from a git URL, with no dependencies',
  async () => {
    const project = folder('project', { 'package.json': '{}' });
    await run(project, ['npm', 'install', `git+${pathToFileURL(clone).href}`]);
    const installed = readdirSync(join(project, 'node_modules')).filter((name) => name[0] !== '.');
    expect(installed).toEqual(['kube-controller-manager-ts']);
    await rollOutWith(join(project, 'node_modules/.bin/kube-controller-manager'));
  },
  INSTALL_TIMEOUT_MS,
);
