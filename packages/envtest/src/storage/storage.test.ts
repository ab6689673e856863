import { afterAll, beforeAll, expect, it } from '@jest/globals';
import {
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  VolumeAttachments,
} from '@kcm/core';
import { consistently, eventually, simulateStorage, startCluster } from '../index.js';

let cluster;
let storage;
beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
  storage = await simulateStorage(cluster, { defaultClass: 'marked' });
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

it.concurrent(
  'makes, grows and deletes a volume of the default class, when it is let',
  async () => {
    const { client } = cluster;
    const size = (storage) => ({ resources: { requests: { storage } } });
    const provision = storage.hold('provision');
    // The test plays the binder.
    const annotations = { 'volume.kubernetes.io/storage-provisioner': 'csi.envtest.example' };
    const { metadata } = await eventually(async () => {
      const draft = {
        metadata: { namespace: await cluster.namespace(), name: 'data', annotations },
        spec: { accessModes: ['ReadWriteOnce'], ...size('1Gi') },
      };
      const claim = await client.create(PersistentVolumeClaims, draft);
      expect(claim.spec.storageClassName).toBe('envtest');
      return claim;
    });
    const at = { name: `pvc-${metadata.uid}` };
    await consistently(async () => !(await client.get(PersistentVolumes, at)));
    provision();
    await cluster.eventually(
      PersistentVolumes,
      at,
      ({ spec }) => spec.claimRef.uid === metadata.uid,
    );
    const status = { subresource: 'status' };
    await client.patch(PersistentVolumeClaims, metadata, { spec: { volumeName: at.name } });
    await client.patch(PersistentVolumeClaims, metadata, { status: { phase: 'Bound' } }, status);
    await client.patch(PersistentVolumeClaims, metadata, { spec: size('3Gi') });
    await cluster.eventually(PersistentVolumes, at, ({ spec }) => spec.capacity.storage === '3Gi');
    const source = { persistentVolumeName: at.name };
    await client.create(VolumeAttachments, {
      metadata: at,
      spec: { attacher: 'csi.envtest.example', nodeName: 'elsewhere', source },
    });
    await cluster.eventually(VolumeAttachments, at, (one) => one.status?.attached === true);
    await client.patch(PersistentVolumes, at, { status: { phase: 'Released' } }, status);
    await consistently(
      async () => !(await client.get(PersistentVolumes, at)).metadata.deletionTimestamp,
    );
    await client.delete(VolumeAttachments, at);
    await eventually(async () => !(await client.get(PersistentVolumes, at)));
  },
);
