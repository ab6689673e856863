import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Leases } from '@kcm/core';
import { eventually, freePort, startCluster } from '@kcm/envtest';
import { BESIDE_GO, controllers } from '@kcm/kube-controller-manager';
import { buildImage, DEPLOY } from './dockerfile.fixture.js';
import { fetchFrom, launch, loginIn } from './program.fixture.js';
import { dismantle, populate } from './scenery.fixture.js';

const NAME = 'kube-controller-manager-ts';
let cluster, image, pod;

const installed = async (kind) =>
  JSON.parse(await cluster.kubectl('get', '-n', 'kube-system', `${kind}/${NAME}`, '-o=json'));
/** What RBAC denied us. A 403 does not tell, since a terminating namespace answers a late event with one. */
const refusals = () =>
  readFileSync(join(cluster.directory, 'audit.log'), 'utf8')
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.includes('"authorization.k8s.io/decision":"forbid"'))
    .map((line) => JSON.parse(line))
    .filter(({ userAgent }) => userAgent.startsWith(NAME))
    .map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`);

beforeAll(async () => {
  cluster = await startCluster({
    nodes: 2,
    audit: true,
    admission: ['StorageObjectInUseProtection'],
  });
  await cluster.kubectl(
    'label',
    'namespace',
    'kube-system',
    'pod-security.kubernetes.io/warn=restricted',
  );
  await cluster.kubectl('apply', '--warnings-as-errors', '-k', DEPLOY);
  pod = (await installed('statefulset')).spec.template.spec;
});
afterAll(() => cluster?.stop());

it('installs two locked-down replicas of the twelve controllers, which a disruption budget covers', async () => {
  const { replicas, template } = (await installed('statefulset')).spec;
  const [{ args, securityContext }] = pod.containers;
  expect(replicas).toBe(2);
  expect(pod.securityContext).toMatchObject({ runAsNonRoot: true, runAsUser: 65532 });
  expect(securityContext.readOnlyRootFilesystem).toBe(true);
  expect(args.flatMap((arg) => /^--controllers=(.*)/.exec(arg)?.[1].split(',') ?? [])).toEqual(
    BESIDE_GO,
  );
  expect((await installed('pdb')).spec).toMatchObject({
    maxUnavailable: 1,
    selector: { matchLabels: template.metadata.labels },
  });
  const mayUpdate = (lease) =>
    cluster.kubectl(
      'auth',
      'can-i',
      'update',
      `lease/${lease}`,
      '-n',
      'kube-system',
      `--as=system:serviceaccount:kube-system:${NAME}`,
    );
  await expect(mayUpdate('kube-controller-manager')).rejects.toThrow(/: no$/);
});

it("builds by the Dockerfile's steps an image with no node_modules, and with Go's command, user and port", async () => {
  image = await buildImage(cluster.directory);
  rmSync(join(cluster.directory, 'build'), { recursive: true });
  expect(readdirSync(join(image.root, 'app')).sort()).toEqual(['bin', 'dist', 'package.json']);
  expect(image).toMatchObject({ command: '/usr/local/bin/kube-controller-manager', user: '0:0' });
  expect(image.mode & 0o100).toBe(0o100);
  expect(image.port).toBe(pod.containers[0].ports[0].containerPort);
}, 600_000);

it("runs that image as the pod would, with the pod's token alone, and nothing is forbidden", async () => {
  const mount = join(cluster.directory, 'mount');
  mkdirSync(mount);
  writeFileSync(join(mount, 'ca.crt'), cluster.tls.ca);
  writeFileSync(
    join(mount, 'token'),
    await cluster.kubectl('create', 'token', '-n', 'kube-system', pod.serviceAccountName),
  );
  const { hostname, port: apiserverPort } = new URL(cluster.server);
  const [container] = pod.containers;
  const port = await freePort();
  // Node's permission model stands in for the read-only file system.
  const readOnly = process.allowedNodeEnvironmentFlags.has('--permission')
    ? []
    : ['--experimental-permission', '--allow-fs-read=*'];
  const child = spawn(
    process.execPath,
    [
      ...readOnly,
      `--import=${new URL('in-pod.fixture.js', import.meta.url)}`,
      ...image.nodeArguments,
      ...container.args,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
    ],
    {
      env: {
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: apiserverPort,
        TOKEN_MOUNT: mount,
      },
    },
  );
  cluster.defer(() => child.kill('SIGKILL'));
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  child.on('exit', (status, signal) => (log += `It has ended: ${status ?? signal}`));

  for (const { httpGet } of [
    container.startupProbe,
    container.livenessProbe,
    container.readinessProbe,
  ]) {
    await eventually(async () => (await fetchFrom(port, httpGet.path)).code === 200, {
      explain: () => log,
    });
  }
  await cluster.eventually(
    Leases,
    { namespace: 'kube-system', name: NAME },
    ({ spec }) => !!spec.holderIdentity,
  );
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    'scraper',
    `--clusterrole=${NAME}:metrics-reader`,
    '--user=scraper',
  );
  for (const kubeconfig of [cluster.kubeconfig, (await cluster.user('scraper')).kubeconfig]) {
    await eventually(
      async () => (await fetchFrom(port, '/metrics', loginIn(kubeconfig))).code === 200,
    );
  }
  const namespace = await populate(cluster);
  for (const [kind, name, controller] of [
    ['hpa', 'web', 'horizontal-pod-autoscaler'],
    ['pv', namespace, 'persistentvolume-attach-detach'],
    ['pvc', namespace, 'persistentvolume-attach-detach'],
    ['ns', namespace, 'namespace'],
  ]) {
    const path = `/debug/explain?${new URLSearchParams({ kind, name, namespace })}`;
    const { body } = await fetchFrom(port, path, loginIn(cluster.kubeconfig));
    expect(JSON.parse(body).text).toContain(`  ${controller}-controller decided`);
  }
  await dismantle(cluster, namespace, () => log);
  child.kill();
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(refusals()).toEqual([]);
  expect(log).not.toContain('has not declared');
});

it('does the same under the built-in roles, each controller as its own account', async () => {
  const manager = launch(cluster, { controllers: BESIDE_GO, flags: ['--leader-elect'] });
  await dismantle(cluster, await populate(cluster), manager.output);
  expect(await manager.stop()).toBe(0);
  expect(refusals()).toEqual([]);
  const users = new Set(
    (await cluster.requests()).map(({ user }) =>
      user.replace('system:serviceaccount:kube-system:', ''),
    ),
  );
  const idle = controllers.filter(
    ({ name, serviceAccount }) => BESIDE_GO.includes(name) && !users.has(serviceAccount),
  );
  expect(idle.map(({ name }) => name)).toEqual(['pod-garbage-collector-controller']);
});

it('would have noticed a forbidden request', async () => {
  const { kubeconfig } = await cluster.user('nobody');
  const manager = launch(cluster, { controllers: ['replicaset'], kubeconfig });
  await eventually(() => expect(refusals()).toContainEqual(expect.stringMatching(/^nobody list /)));
  await manager.stop();
});
