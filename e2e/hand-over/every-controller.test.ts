import { afterAll, beforeAll, expect, it } from '@jest/globals';
import * as kinds from '@kcm/core';
import { consistently, eventually, simulateStorage, startCluster } from '@kcm/envtest';
import { launch, runProgram } from '../app/program.fixture.js';
import { expectUnchanged } from './snapshot.fixture.js';

const { Namespaces, PersistentVolumes, Pods } = kinds;
const WRITTEN = [
  'ClusterRoles ConfigMaps ControllerRevisions CronJobs DaemonSets Deployments Endpoints',
  'EndpointSlices Jobs PersistentVolumeClaims PersistentVolumes PodDisruptionBudgets Pods',
  'ReplicaSets ResourceQuotas ServiceCIDRs StatefulSets VolumeAttachments',
].flatMap((line) => line.split(' ').map((name) => kinds[name]));
const FLAGS = ['--allocate-node-cidrs', '--cluster-cidr=10.244.0.0/16'];

const template = (app, spec = '') => `
  selector: { matchLabels: { app: ${app} } }
  template:
    metadata: { labels: { app: ${app} } }
    spec: { containers: [{ name: app, image: app, resources: { requests: { cpu: 10m } } }], ${spec} }`;
const JOB = `{ template: {
  metadata: { annotations: { envtest.kcm.io/behaviour: exitCode=0 } },
  spec: { restartPolicy: Never, containers: [{ name: app, image: app }] } }, completions: 2 }`;
const APPLICATION = `
{ apiVersion: v1, kind: Service, metadata: { name: web }, spec: { selector: { app: web }, ports: [{ port: 80 }] } }
---
{ apiVersion: v1, kind: ResourceQuota, metadata: { name: all }, spec: { hard: { pods: 50, services: 5 } } }
---
{ apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: { name: web }, spec: { selector: { matchLabels: { app: web } }, maxUnavailable: 1 } }
---
{ apiVersion: batch/v1, kind: Job, metadata: { name: once }, spec: ${JOB} }
---
{ apiVersion: batch/v1, kind: CronJob, metadata: { name: never }, spec: { schedule: '@yearly', suspend: true, jobTemplate: { spec: ${JOB} } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:${template('web')}
  replicas: 2
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:${template('agent')}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:${template('db')}
  replicas: 2
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], storageClassName: envtest, resources: { requests: { storage: 1Gi } } }`;

let cluster;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 2, admission: ['StorageObjectInUseProtection'] });
  await simulateStorage(cluster);
});
afterAll(() => cluster?.stop());

const start = (implementation) =>
  launch(cluster, { implementation, controllers: ['*'], flags: FLAGS });

async function snapshot() {
  const lists = await Promise.all(WRITTEN.map((kind) => cluster.client.list(kind)));
  return Object.fromEntries(
    lists.flatMap(({ items }) =>
      items.map((one) => [`${one.kind} ${kinds.keyOf(one.metadata)}`, one]),
    ),
  );
}

/** Resolves to the namespace, once every controller has done its part. */
async function deploy() {
  const namespace = await cluster.namespace();
  await cluster.apply(APPLICATION, { namespace });
  const has = (kind, name, status) =>
    cluster.eventually(kind, { namespace, name }, (one) =>
      expect(one.status).toMatchObject(status),
    );
  await has(kinds.Deployments, 'web', { availableReplicas: 2 });
  await has(kinds.DaemonSets, 'agent', { numberAvailable: 2 });
  await has(kinds.StatefulSets, 'db', { availableReplicas: 2 });
  await has(kinds.Jobs, 'once', { succeeded: 2, completionTime: expect.any(String) });
  await has(kinds.PodDisruptionBudgets, 'web', { disruptionsAllowed: 1 });
  await has(kinds.ResourceQuotas, 'all', { used: { pods: '6', services: '1' } });
  return namespace;
}

it("takes over Go's whole cluster unchanged, and then runs an application from start to end", async () => {
  const go = start('go');
  const inherited = await deploy();
  const settled = await eventually(async () => {
    const before = await snapshot();
    await consistently(async () => expectUnchanged(before, await snapshot()), { forMs: 2000 });
    return before;
  });
  await go.stop();
  const dryRun = await runProgram(
    `--kubeconfig=${cluster.kubeconfig}`,
    '--dry-run',
    '--once',
    ...FLAGS,
  );
  expect(dryRun.stdout).toBe('Dry run: no changes.\n');

  const ours = start('ours');
  await ours.says('Controllers started');
  await consistently(async () => expectUnchanged(settled, await snapshot()), { forMs: 2000 });

  for (const name of [inherited, await deploy()]) await cluster.client.delete(Namespaces, { name });
  await eventually(async () => {
    const left = await Promise.all(
      [Pods, PersistentVolumes].map((kind) => cluster.client.list(kind)),
    );
    expect(left.flatMap(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual([]);
    expect(await cluster.client.get(Namespaces, { name: inherited })).toBeUndefined();
  });
  expect(await ours.stop()).toBe(0);
  expect(ours.output().match(/^\S+ (WARN|ERROR).*/gm)).toBeNull();
});
