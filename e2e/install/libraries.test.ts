import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkPackage, createPackageFromTarballData } from '@arethetypeswrong/core';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { ReplicaSets } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { publint } from 'publint';
import { workload } from '../app/program.fixture.js';
import { foldersOutside, INSTALL_TIMEOUT_MS, REPOSITORY, run, userEnv } from './outside.fixture.js';
import { RUNNERS } from './runners.fixture.js';

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const MANIFESTS = Object.keys(readJson(REPOSITORY, 'package-lock.json').packages)
  .filter((path) => path.startsWith('packages/') && !path.includes('node_modules'))
  .map((path) => readJson(REPOSITORY, path, 'package.json'))
  .filter((manifest) => !manifest.private);
const NAMES = MANIFESTS.map(({ name }) => name.replace('@kcm/', ''));

const folder = foldersOutside();
const tarballs = folder('tarballs');
const project = folder('project', { 'package.json': '{ "type": "module" }' });
const tarballOf = (name) => {
  const { version } = MANIFESTS[NAMES.indexOf(name)];
  return join(tarballs, `kcm-${name}-${version}.tgz`);
};

beforeAll(async () => {
  // They are built before the tests, and to build again would disturb the others that are running.
  const pack = ['pack', ...NAMES.map((name) => `--workspace=@kcm/${name}`), '--ignore-scripts'];
  await run(REPOSITORY, ['npm', ...pack, `--pack-destination=${tarballs}`]);
  const { devDependencies } = readJson(REPOSITORY, 'package.json');
  const tools = ['typescript', '@types/node', 'jest'].map(
    (one) => `${one}@${devDependencies[one]}`,
  );
  await run(project, ['npm', 'install', ...NAMES.map(tarballOf), ...tools, 'vitest@4.1.12']);
}, INSTALL_TIMEOUT_MS);

describe.each(NAMES)('the tarball of @kcm/%s', (name) => {
  const installed = join(project, 'node_modules/@kcm', name);

  it('passes publint', async () => {
    const { messages } = await publint({ pkgDir: installed, pack: false, level: 'warning' });
    expect(messages).toEqual([]);
  });

  it('passes attw as a package of ES modules', async () => {
    const data = new Uint8Array(readFileSync(tarballOf(name)));
    const { types, problems } = await checkPackage(createPackageFromTarballData(data));
    expect(types).toEqual({ kind: 'included' });
    const isExempt = ({ resolutionKind }) => ['node10', 'node16-cjs'].includes(resolutionKind);
    expect(problems.filter((problem) => !isExempt(problem))).toEqual([]);
  });

  it('has a README, the API reference, the licence, whatever its exports and maps point at, and no tests', () => {
    const files = readdirSync(installed, { recursive: true });
    const { exports } = readJson(installed, 'package.json');
    const wanted = [
      'README.md',
      'API.md',
      'LICENSE',
      ...Object.values(exports).flatMap(Object.values),
      ...files
        .filter((file) => file.endsWith('.map'))
        .flatMap((map) => readJson(installed, map).sources.map((to) => join(dirname(map), to))),
    ];
    expect(wanted.filter((file) => !existsSync(join(installed, file)))).toEqual([]);
    expect(files.filter((file) => /\.(test|fixture)\./.test(file))).toEqual([]);
  });
});

describe('a TypeScript project with the documented examples', () => {
  beforeAll(async () => {
    cpSync(join(REPOSITORY, 'docs/examples'), project, { recursive: true });
    const compilerOptions = {
      strict: true,
      declaration: true,
      skipLibCheck: false,
      module: 'nodenext',
      target: 'es2023',
      types: ['node'],
      outDir: 'dist',
    };
    folder('project', {
      'tsconfig.json': JSON.stringify({ compilerOptions, include: ['*.ts'] }),
      'greetings.ts': (await run(project, ['node_modules/.bin/kcm-resource', 'greeting-crd.yaml']))
        .stdout,
      'uses-greetings.ts': `import { Greetings } from './greetings.js';
        export const Texts = Greetings.select('spec.text');`,
      'all.ts': NAMES.map((name, i) => `export * as library${i} from '@kcm/${name}';`).join('\n'),
    });
    await run(project, ['node_modules/.bin/tsc']);
  });

  it('imports every library without a word from Node', async () => {
    expect(await run(project, ['node', 'dist/all.js'])).toMatchObject({ stdout: '', stderr: '' });
  });

  it('runs the ReplicaSet controller alone', async () => {
    const cluster = await startCluster({ nodes: 1 });
    try {
      const env = { ...userEnv, KUBECONFIG: cluster.kubeconfig };
      const child = spawn('node', ['dist/replicaset-alone.js'], { cwd: project, env });
      const exited = once(child, 'close');
      cluster.defer(() => child.kill('SIGKILL'));
      await cluster.apply(workload('ReplicaSet', 'web', 3));
      const at = { namespace: 'default', name: 'web' };
      await cluster.eventually(ReplicaSets, at, ({ status }) => status.readyReplicas === 3);
      child.kill();
      expect(await exited).toEqual([0, null]);
    } finally {
      await cluster.stop();
    }
  });

  it("passes the custom controller's test under node:test", async () => {
    const test = ['--test', '--test-reporter=tap', 'dist/greeting-controller.test.js'];
    expect((await run(project, ['node', ...test])).stdout).toContain('# pass 1');
  });
});

describe('a CommonJS project', () => {
  it.each(RUNNERS)('$does, and leaves nothing behind', async ({ name, files, command, passed }) => {
    const cwd = folder(`project/${name}`, { 'package.json': '{}', ...files });
    const TMPDIR = folder(`${name}-tmp`);
    const { stdout, stderr } = await run(cwd, command, { TMPDIR });
    expect(stdout + stderr).toMatch(passed);
    await eventually(async () => {
      expect(readdirSync(TMPDIR).join()).not.toContain('kcm-envtest-');
      expect((await run(cwd, ['ps', '-A', '-ww', '-o', 'args='])).stdout).not.toContain(TMPDIR);
    });
  });
});
