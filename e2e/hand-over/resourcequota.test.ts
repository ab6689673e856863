import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Pods, ResourceQuotas } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { CASES, makerIn, setUp } from '../parity/resourcequota.fixture.js';

let cluster, manager;

beforeAll(async () => (cluster = await startCluster()));
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

const uses = ({ metadata }, used) =>
  cluster.eventually(ResourceQuotas, metadata, ({ status }) => {
    expect(status?.used).toEqual(used);
  });

it('lets either program take over the quotas of the other, settled or with a release pending', async () => {
  const quotas = await Promise.all(
    Object.values(CASES).map(async (one) => [
      await setUp(cluster, await cluster.namespace(), one),
      one,
    ]),
  );
  const settled = () => Promise.all(quotas.map(([quota, { used }]) => uses(quota, used)));
  const { pod, quota: limit } = makerIn(cluster, await cluster.namespace());
  const pods = [await pod('a'), await pod('b'), await pod('c')];
  const changing = await limit('changing', ['pods']);

  let before;
  for (const implementation of ['go', 'ours', 'go'] as const) {
    await cluster.client.delete(Pods, pods.pop().metadata);
    manager = startManager(cluster, { implementation, controllers: ['resourcequota-controller'] });
    await uses(changing, { pods: String(pods.length) });
    before ??= await settled();
    await manager.stop();
    expect(await settled()).toEqual(before);
  }
});
