import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Deployments, Pods, ReplicaSets } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { deployments } from './workloads.fixture.js';

const controllers = ['deployment-controller', 'replicaset-controller'];
let cluster;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 2, audit: true });
});
afterAll(() => cluster?.stop());

const scene = async () => deployments({ cluster, namespace: await cluster.namespace() });

/** Each leaves a Deployment at rest in another state. */
const STATES = [
  async function undone({ complete, condition, deploy, setImage }) {
    await deploy({ replicas: 2 }, { annotations: { team: 'a' } });
    for (const image of ['app:2', 'app:1']) {
      await complete();
      await setImage(image);
    }
    await complete();
    await condition({ reason: 'NewReplicaSetAvailable' });
  },
  async function timedOut({ complete, condition, deploy, setImage, stall, when }) {
    stall('app:2');
    await deploy({ replicas: 4 });
    await complete();
    await setImage('app:2', { progressDeadlineSeconds: 2 });
    await when(({ status }) => status.replicas === 5 && status.updatedReplicas === 2);
    await condition({ reason: 'ProgressDeadlineExceeded' });
  },
  async function pausedHalfWay({ change, complete, deploy, setImage, sizesWhen, stall, when }) {
    stall('app:2');
    await deploy({ replicas: 4 });
    await complete();
    await setImage('app:2');
    await sizesWhen({ 'app:1': 3, 'app:2': 2 });
    await change({ paused: true, replicas: 6 });
    await sizesWhen({ 'app:1': 5, 'app:2': 3 });
    await when(({ status }) => status.replicas === 8 && status.availableReplicas === 5);
  },
  async function emptyAndRecreated({ complete, deploy, setImage, sizesWhen }) {
    await deploy({ replicas: 0, strategy: { type: 'Recreate' } });
    await complete();
    await setImage('app:2');
    await sizesWhen({ 'app:1': 0, 'app:2': 0 });
  },
];

async function versions() {
  const lists = await Promise.all(
    [Deployments, ReplicaSets, Pods].map((kind) => cluster.client.list(kind.select())),
  );
  return lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.resourceVersion));
}

function quiet() {
  return eventually(async () => {
    const before = await versions();
    await consistently(async () => expect(await versions()).toEqual(before), { forMs: 1500 });
  });
}

async function withManager(implementation, work) {
  const manager = startManager(cluster, { implementation, controllers });
  try {
    await work();
    await quiet();
  } finally {
    await manager.stop();
  }
}

it.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('what %s has settled, %s does not write to', async (first, second) => {
  await withManager(first, () => Promise.all(STATES.map(async (reach) => reach(await scene()))));
  const settled = new Set(
    (await cluster.client.list(Deployments)).items.map(({ metadata }) => metadata.namespace),
  );
  const earlier = (await cluster.requests()).length;
  await withManager(second, async () => {
    const { complete, deploy } = await scene();
    await deploy();
    await complete();
  });
  const writes = (await cluster.requests())
    .slice(earlier)
    .filter(({ verb, namespace }) => settled.has(namespace) && !['get', 'list'].includes(verb));
  expect(writes).toEqual([]);
});
