import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Pods } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { BESIDE_GO } from '@kcm/kube-controller-manager';
import { isWrite, launch, runProgram, workload } from './program.fixture.js';
import { populate } from './scenery.fixture.js';

let cluster, go, namespace, auditor;

beforeAll(async () => {
  cluster = await startCluster({
    nodes: 2,
    audit: true,
    admission: ['StorageObjectInUseProtection'],
  });
  auditor = await cluster.user('auditor', ['system:masters']);
  go = launch(cluster, {
    implementation: 'go',
    controllers: BESIDE_GO,
    flags: ['--leader-elect'],
  });
  namespace = await populate(cluster);
});
afterAll(() => cluster?.stop());

const checkOnly = (controllers, ...flags) =>
  runProgram(
    `--kubeconfig=${auditor.kubeconfig}`,
    `--controllers=${controllers.join()}`,
    '--dry-run',
    '--once',
    ...flags,
  );
const check = (...flags) => checkOnly(BESIDE_GO, ...flags);

it('finds no change on a cluster that Go has settled and still leads', async () => {
  const { status, stdout } = await check();
  const headings = stdout.split('\n').filter((line) => line.includes(' would '));
  expect(
    headings.filter((line) => !line.includes('horizontalpodautoscalers.autoscaling/status')),
  ).toEqual([]);
  expect(stdout).toContain('Dry run: no changes.\n');
  expect(status).toBe(0);
});

it('ends although autoscalers are due more often than it waits for quiet', async () => {
  const { status } = await check(
    '--horizontal-pod-autoscaler-sync-period=200ms',
    '--once-timeout=1m',
  );
  expect(status).toBe(0);
});

it('prints diffs and a summary for work that is waiting, and exits 2', async () => {
  await go.stop();
  await cluster.kubectl('scale', '-n', namespace, 'deployment/web', '--replicas=3');
  await cluster.apply([workload('ReplicaSet', 'lone', 2), workload('Deployment', 'new', 1)], {
    namespace,
  });
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: 'gone' }];
  await cluster.apply(
    [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'stray', ownerReferences } }],
    { namespace },
  );
  const doomed = await cluster.namespace();
  await cluster.apply([{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'kept' } }], {
    namespace: doomed,
  });
  await cluster.kubectl('delete', 'namespace', doomed, '--wait=false');

  const { status, stdout } = await check();
  expect(stdout).toMatch(
    /deployment-controller would update replicasets.apps \S+\/web-\w+\n( {2}.*\n)*? {2}- +replicas: 2\n {2}\+ +replicas: 3\n/,
  );
  expect(stdout).toContain(`replicaset-controller would create pods ${namespace}/lone-*`);
  expect(stdout).toContain(`garbage-collector-controller would delete secrets ${namespace}/stray`);
  expect(stdout).toContain(`namespace-controller would delete all secrets in ${doomed}`);
  expect(stdout).toMatch(/Dry run: \d+ changes, none made\.\n {2}deployment-controller: \d/);
  expect(stdout).not.toContain('hunter2');
  expect(status).toBe(2);
});

it("reads live with the manager's own rights for a controller that has no account yet", async () => {
  await cluster.kubectl(
    '-n',
    'kube-system',
    'delete',
    'serviceaccount',
    'generic-garbage-collector',
  );
  // The manager's user may list these, but not get them.
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'gone', uid: 'lost' },
  ];
  const stray = {
    ...workload('ReplicaSet', 'stray', 0),
    metadata: { name: 'stray', ownerReferences },
  };
  await cluster.apply([stray], { namespace });
  const { status, stdout } = await checkOnly(
    ['garbagecollector'],
    `--kubeconfig=${cluster.managerKubeconfig}`,
    '--use-service-account-credentials',
  );
  expect(stdout).toContain(`would delete secrets ${namespace}/stray`);
  expect(stdout).toContain(`would delete replicasets.apps ${namespace}/stray`);
  expect(status).toBe(2);
});

it('keeps reporting without --once, until it is stopped', async () => {
  const manager = launch(cluster, {
    controllers: ['replicaset'],
    flags: ['--dry-run', '--leader-elect'],
  });
  await manager.says(`${namespace}/lone-`);
  await cluster.apply([workload('ReplicaSet', 'later', 1)], { namespace });
  await manager.says(`would create pods ${namespace}/later-`);
  expect(await manager.stop()).toBe(0);
  expect(
    (await cluster.client.list(Pods, { namespace, labelSelector: 'app=later' })).items,
  ).toEqual([]);
});

it('exits 1 and says why when it cannot see everything', async () => {
  const blind = await cluster.user('blind');
  const { status, stdout } = await checkOnly(
    ['replicaset'],
    `--kubeconfig=${blind.kubeconfig}`,
    '--once-timeout=5s',
  );
  expect(stdout).toMatch(
    /The check is incomplete:\n {2}it did not finish within 5s\n[^]*pods: cannot list/,
  );
  expect(status).toBe(1);
});

it('has written nothing in all this, not even an event or the Lease', async () => {
  const requests = await cluster.requests();
  const dry = requests.filter(({ userAgent }) =>
    userAgent.startsWith('kube-controller-manager-ts'),
  );
  expect(dry.length).toBeGreaterThan(50);
  expect(dry.filter((one) => isWrite(one) && one.subresource !== 'token')).toEqual([]);
});
