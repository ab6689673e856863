import { afterAll, beforeAll, expect, it } from '@jest/globals';
import {
  Pods,
  ResourceClaims,
  StorageVersionMigrations,
  StorageVersions,
  timestamp,
} from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { consumer } from '../parity/devices.fixture.js';
import {
  GATED_CLUSTER,
  GATED_CONTROLLERS,
  GATES,
  migrate,
  outdatedKind,
  poolIn,
  reaches,
  serversIn,
  TAINT,
  tolerating,
} from '../parity/gated.fixture.js';

let cluster, manager;

beforeAll(async () => (cluster = await startCluster(GATED_CLUSTER)));
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

/** Work that a manager left halfway. The function that it returns waits for that to be finished. */
async function leaveHalfway(round) {
  const { client } = cluster;
  const scene = { cluster, namespace: await cluster.namespace() };
  const [p, s] = [poolIn(scene), serversIn(scene)];

  const template = await p.template('gpu');
  const { metadata } = await p.pod('web', { templates: { a: 'gpu', b: 'gpu' } });
  await client.create(ResourceClaims, {
    metadata: {
      ...p.at('unrecorded'),
      annotations: { 'resource.kubernetes.io/pod-claim-name': 'a' },
      ownerReferences: [
        { apiVersion: 'v1', kind: 'Pod', name: 'web', uid: metadata.uid, controller: true },
      ],
    },
    spec: template.spec.spec,
  });
  await p.claim('used');
  await p.allocate('used', [consumer(await p.pod('done', { claims: { a: 'used' } }))]);
  await p.finish('done');

  await p.use('due', tolerating({ tolerationSeconds: 1800 }));
  await p.use('counting', tolerating({ tolerationSeconds: 7200 }));
  const taints = [{ ...TAINT, timeAdded: timestamp(Date.now() - 3_600_000) }];
  await p.publish(['due', 'counting'].map((name) => ({ name, taints })));

  await s.start('alive');
  await s.report({ alive: 'v2', gone: 'v1' });

  const { Widgets, widgets, untouched } = await outdatedKind(cluster, `round${round}.example.com`);
  const migration = await migrate(cluster, Widgets);
  const { resourceVersion } = await client.list(Widgets);
  const reason = 'StorageVersionMigrationInProgress';
  const running = {
    type: 'Running',
    status: 'True',
    reason,
    lastUpdateTime: timestamp(Date.now()),
  };
  const status = { resourceVersion, conditions: [running] };
  await client.patch(
    StorageVersionMigrations,
    migration.metadata,
    { status },
    { subresource: 'status' },
  );
  await client.patch(Widgets, widgets[0].metadata, {});

  return async () => {
    expect((await p.recorded('web', 'a', 'b')).a).toBe('unrecorded');
    await Promise.all([p.freed('used'), p.goes('due'), s.lists('alive')]);
    await reaches(cluster, migration, 'Succeeded');
    expect(await untouched()).toEqual([]);
    expect(await p.claims()).toHaveLength(5);
    await p.stay('counting');
  };
}

async function everything() {
  const kinds = [Pods, ResourceClaims, StorageVersions, StorageVersionMigrations];
  const lists = await Promise.all(kinds.map((kind) => cluster.client.list(kind)));
  return lists.flatMap(({ items }) => items);
}

it('lets either program take over claims, evictions and storage versions, settled or halfway', async () => {
  const controllers = ['resourceclaim-controller', ...GATED_CONTROLLERS];
  let settled = [];
  for (const [round, implementation] of (['go', 'ours', 'go'] as const).entries()) {
    const finished = await leaveHalfway(round);
    manager = startManager(cluster, { implementation, controllers, flags: [GATES] });
    await finished();
    await manager.stop();
    const now = await everything();
    expect(now).toEqual(expect.arrayContaining(settled));
    settled = now;
  }
});
