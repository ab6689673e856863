import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { attachDetachController } from '@kcm/attach-detach';
import { Nodes, VolumeAttachments } from '@kcm/core';
import { consistently, eventually, simulateStorage, startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { CONTROLLERS, sceneIn, useInTreeDisks } from './attach-detach.fixture.js';

let cluster;
let storage;
beforeAll(async () => {
  cluster = await startCluster();
  storage = await simulateStorage(cluster);
});
afterAll(() => cluster?.stop());

/** Every kind of disk, a pod that waits for one, and a disk that waits to be unmounted. */
async function populate() {
  const namespace = await cluster.namespace();
  const scene = sceneIn(cluster, namespace);
  await useInTreeDisks(scene, storage, namespace);
  await scene.node('c');
  await storage.provision({ namespace, name: 'stuck' });
  storage.hold('unmount', { node: scene.nodeName('c') });
  await scene.pod('old', 'c', 'stuck');
  await scene.untilListed('c', scene.volume('stuck'));
  await cluster.eventually(
    Nodes,
    { name: scene.nodeName('c') },
    ({ status }) => !!status.volumesInUse,
  );
  await scene.removePod('old');
  await scene.pod('new', 'a', 'stuck');
  await scene.untilEvent(
    'new',
    'Warning',
    'FailedAttachVolume',
    expect.stringMatching(/^Multi-Attach/),
  );
}

/** Go lists a node's volumes in a random order, also when it takes over from itself. */
async function snapshot() {
  const [nodes, attachments] = await Promise.all(
    [Nodes, VolumeAttachments].map((kind) => cluster.client.list(kind)),
  );
  return Object.fromEntries([
    ...nodes.items.map(({ metadata, status }) => [
      metadata.name,
      status.volumesAttached.map((one) => JSON.stringify(one)).sort(),
    ]),
    ...attachments.items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]),
  ]);
}

/** Has a manager settle new volumes, and checks that it changes nothing about the older ones. */
async function takeTurn(implementation) {
  const before = await snapshot();
  const manager = startManager(cluster, { implementation, controllers: CONTROLLERS });
  try {
    await populate();
    await consistently(async () => expect(await snapshot()).toMatchObject(before));
  } finally {
    await manager.stop();
  }
}

it("takes over Go's volumes without a write, and Go takes over ours", async () => {
  await takeTurn('go');
  const writes = [];
  const dryRun = await cluster.run([attachDetachController], {
    dryRun: (write) => writes.push(write),
  });
  await eventually(() => dryRun.manager.status().isIdle);
  await dryRun.stop();
  expect(writes).toEqual([]);
  await takeTurn('ours');
  await takeTurn('go');
});
