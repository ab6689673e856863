import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { PodDisruptionBudgets, Pods, ReplicationControllers, timestamp } from '@kcm/core';
import { consistently, startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { budgets } from '../parity/disruption.fixture.js';
import { expectUnchanged } from './snapshot.fixture.js';

const controllers = ['replicationcontroller-controller', 'disruption-controller'];
let cluster, manager;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
});
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

async function snapshot({ list }) {
  const lists = await Promise.all([Pods, ReplicationControllers, PodDisruptionBudgets].map(list));
  return Object.fromEntries(lists.flat().map((one) => [`${one.kind} ${one.metadata.name}`, one]));
}

async function settled() {
  const app = budgets({ cluster, namespace: await cluster.namespace() });
  await app.create(ReplicationControllers, { replicas: 3, selector: { app: 'web' } });
  await app.budget({ maxUnavailable: 2 });
  await app.counts(3, 1, 3, 2);
  await cluster.eventually(
    ReplicationControllers,
    app.at,
    ({ status }) => status.availableReplicas === 3,
  );
  return app;
}

it.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('%s hands ReplicationControllers and budgets to %s', async (first, second) => {
  manager ??= startManager(cluster, { implementation: first, controllers });
  const [idle, busy] = await Promise.all([settled(), settled()]);
  const before = await snapshot(idle);
  const pods = await busy.pods();
  await manager.stop();
  await busy.charge(pods[0].metadata.name, timestamp(Date.now()));
  await cluster.client.patch(ReplicationControllers, busy.at, { spec: { replicas: 4 } });

  manager = startManager(cluster, { implementation: second, controllers });
  await busy.counts(4, 2, 3, 1);
  expect(await busy.pods()).toEqual(expect.arrayContaining(pods));
  await busy.podsWhen(4);
  await consistently(async () => expectUnchanged(before, await snapshot(idle)));
});
