import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Nodes, Pods, VolumeAttachments } from '@kcm/core';
import { consistently, eventually, simulateStorage, startCluster } from '../index.js';

let cluster;
let storage;
beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
  storage = await simulateStorage(cluster);
});
afterAll(() => cluster?.stop());

it.concurrent('attaches and detaches, unless it is told to wait or to fail', async () => {
  const at = { name: 'attachment' };
  const read = () => cluster.client.get(VolumeAttachments, at);
  const recover = storage.fail('attach', { volume: 'disk' }, 'no slot');
  storage.hold('attach', { node: 'another' });
  const spec = {
    attacher: 'any.example',
    nodeName: 'node-1',
    source: { persistentVolumeName: 'disk' },
  };
  await cluster.client.create(VolumeAttachments, { metadata: at, spec });
  await cluster.eventually(
    VolumeAttachments,
    at,
    ({ status }) => status.attachError?.message === 'no slot',
  );
  recover();
  await cluster.eventually(VolumeAttachments, at, ({ status }) =>
    expect(status).toEqual({ attached: true }),
  );
  const release = storage.hold('detach');
  await cluster.client.delete(VolumeAttachments, at);
  await consistently(async () => expect(await read()).toBeDefined());
  release();
  await eventually(async () => expect(await read()).toBeUndefined());
});

it.concurrent("reports a pod's volume in use until a ready node has unmounted it", async () => {
  const namespace = await cluster.namespace();
  const node = { name: 'node-1' };
  const inUse = async () => (await cluster.client.get(Nodes, node)).status.volumesInUse;
  const both = [`kubernetes.io/csi/csi.envtest.example^${namespace}-data`, 'other'];
  await cluster.client.patch(
    Nodes,
    node,
    { status: { volumesInUse: ['other'] } },
    { subresource: 'status' },
  );
  const volumes = [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }];
  const { metadata } = await cluster.client.create(Pods, {
    metadata: { namespace, name: 'db' },
    spec: { nodeName: node.name, containers: [{ name: 'app', image: 'app' }], volumes },
  });
  const volume = await storage.provision({ namespace, name: 'data' });
  await eventually(async () => expect(await inUse()).toEqual(both));
  const unmount = storage.hold('unmount', { volume: volume.metadata.name });
  await cluster.client.delete(Pods, metadata, { gracePeriodSeconds: 0 });
  await cluster.nodes.setReady(node.name, false);
  await consistently(async () => expect(await inUse()).toEqual(both));
  unmount();
  await consistently(async () => expect(await inUse()).toEqual(both));
  await cluster.nodes.setReady(node.name, true);
  await eventually(async () => expect(await inUse()).toEqual(['other']));
});
