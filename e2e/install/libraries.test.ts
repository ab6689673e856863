import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { checkPackage, createPackageFromTarballData } from '@arethetypeswrong/core';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Deployments, Leases, ReplicaSets } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { publint } from 'publint';
import { execute, workload } from '../app/program.fixture.js';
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
      'greetings.ts': (
        await run(project, [
          'node_modules/.bin/kcm-resource',
          join(REPOSITORY, 'e2e/install/greeting-crd.yaml'),
        ])
      ).stdout,
      'uses-greetings.ts': `import { Greetings } from './greetings.js';
        export const Texts = Greetings.select('spec.text');`,
      'all.ts': NAMES.map((name, i) => `export * as library${i} from '@kcm/${name}';`).join('\n'),
    });
    await run(project, ['node_modules/.bin/tsc']);
  });

  it('imports every library without a word from Node', async () => {
    expect(await run(project, ['node', 'dist/all.js'])).toMatchObject({ stdout: '', stderr: '' });
  });

  describe('as programs', () => {
    let cluster;
    beforeAll(async () => {
      cluster = await startCluster({ nodes: 1 });
    });
    afterAll(() => cluster.stop());

    function start(args, env) {
      const child = spawn('node', args, { cwd: project, env: { ...userEnv, ...env } });
      let log = '';
      child.stderr.on('data', (chunk) => (log += chunk));
      cluster.defer(() => child.kill('SIGKILL'));
      const exited = once(child, 'close');
      return { log: () => log, stop: () => (child.kill(), exited) };
    }

    it('runs the ReplicaSet controller alone', async () => {
      const program = start(['dist/replicaset-alone.js'], { KUBECONFIG: cluster.kubeconfig });
      await cluster.apply(workload('ReplicaSet', 'web', 3));
      const at = { namespace: 'default', name: 'web' };
      await cluster.eventually(ReplicaSets, at, ({ status }) => status.readyReplicas === 3);
      expect(await program.stop()).toEqual([0, null]);
    });

    it('runs the Website operator as the pod of its own manifests would', async () => {
      const [main, name] = ['dist/website-main.js', 'website-operator'];
      const [home, shop] = [await cluster.namespace(), await cluster.namespace()];
      const flags = ['-n', home, '--image=website', `--namespaces=${shop}`, '--server-image=httpd'];
      const { stdout } = await run(project, ['node', main, 'manifests', ...flags]);
      const file = join(folder('manifests', { 'operator.yaml': stdout }), 'operator.yaml');
      await cluster.kubectl('apply', '-f', file);
      const { spec } = await cluster.client.get(Deployments, { namespace: home, name });
      const [{ args, readinessProbe, livenessProbe }] = spec.template.spec.containers;
      const { serviceAccountName } = spec.template.spec;
      const TOKEN_MOUNT = folder('mount', {
        token: await cluster.kubectl('create', 'token', '-n', home, serviceAccountName),
        namespace: home,
        'ca.crt': cluster.tls.ca,
      });
      const { hostname, port } = new URL(cluster.server);
      const onLoopback = ['metrics', 'health-probe'].map(
        (it) => `--${it}-bind-address=127.0.0.1:0`,
      );
      const pod = start(
        ['--import', join(REPOSITORY, 'e2e/app/in-pod.fixture.js'), main, ...args, ...onLoopback],
        { TOKEN_MOUNT, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
      );
      await eventually(() => pod.log().includes('Controllers started'), { explain: pod.log });

      const at = { namespace: shop, name: 'shop' };
      const site = { metadata: at, spec: { host: 'shop.test', html: 'Hello' } };
      await cluster.apply({ apiVersion: 'example.com/v1', kind: 'Website', ...site });
      const child = await cluster.eventually(Deployments, at);
      expect(child.spec.template.spec.containers[0].image).toBe('httpd');
      const managers = '-o=jsonpath={.metadata.managedFields[*].manager}';
      expect(await cluster.kubectl('get', 'deployment', 'shop', '-n', shop, managers)).toBe(name);

      const get = async (server, path) => {
        const [, at] = new RegExp(`${server}-bind-address.*port=(\\d+)`).exec(pod.log());
        return (await fetch(`http://127.0.0.1:${at}${path}`)).text();
      };
      for (const { httpGet } of [readinessProbe, livenessProbe]) {
        expect(await get('health-probe', httpGet.path)).toBe('ok');
      }
      expect(await get('health-probe', '/debug/health')).toBe('role: leader\nno problems\n');
      await eventually(async () => {
        const page = await get('metrics', '/metrics');
        expect(page).toMatch(/_reconcile_total{controller="website",result="success"} [1-9]/);
        expect(page).toMatch(/^workqueue_depth{name="website"}/m);
        expect(page).toMatch(/^process_resident_memory_bytes [1-9]/m);
      });

      const holder = async () =>
        (await cluster.client.get(Leases, { namespace: home, name })).spec.holderIdentity;
      expect(await holder()).toBeTruthy();
      expect(await pod.stop()).toEqual([0, null]);
      expect(await holder()).toBeFalsy();
      expect(pod.log()).not.toMatch(/forbidden|lacks/);
    });

    it('says in one line why the operator cannot run outside a pod', async () => {
      const args = ['dist/website-main.js', `--kubeconfig=${cluster.kubeconfig}`];
      const unserved = ['--metrics-bind-address=0', '--health-probe-bind-address=0'];
      const inNoPod = ['--import', join(REPOSITORY, 'e2e/app/in-pod.fixture.js')];
      const env = { ...userEnv, POD_NAMESPACE: '', TOKEN_MOUNT: folder('no-mount') };
      expect(
        await execute('node', [...inNoPod, ...args, ...unserved], { cwd: project, env }),
      ).toEqual({
        status: 1,
        stdout: '',
        stderr: expect.stringMatching(/^website-operator: this is not a pod.*\n$/),
      });
    });
  });

  it.each([
    {
      runner: 'jest',
      module: '@jest/globals',
      files: { 'jest.config.js': "export default { preset: '@kcm/envtest' };" },
      args: [],
    },
    {
      runner: 'vitest',
      module: 'vitest',
      files: {
        'vitest.config.js':
          "export default { test: { globalSetup: 'vitest.setup.js', testTimeout: 120_000 } };",
      },
      args: ['run'],
    },
  ])(
    "passes the Website operator's tests under $runner",
    async ({ runner, module, files, args }) => {
      const cwd = folder(`project/website-${runner}`, {
        'package.json': '{ "type": "module" }',
        ...files,
      });
      cpSync(join(REPOSITORY, 'docs/examples'), cwd, { recursive: true });
      const test = join(cwd, 'website.test.ts');
      writeFileSync(test, readFileSync(test, 'utf8').replace('@jest/globals', module));
      const { stdout, stderr } = await run(cwd, [`../node_modules/.bin/${runner}`, ...args]);
      expect(stdout + stderr).toMatch(/Tests:? +3 passed/);
    },
  );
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
