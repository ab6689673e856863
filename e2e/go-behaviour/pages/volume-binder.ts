import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { Events, PersistentVolumeClaims, PersistentVolumes } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { NFS, provisionedBy, volumesIn } from '../../parity/volumes.fixture.js';
import { page, stays } from '../page.js';

const { row, rowAlone } = page('volume-binder', { controllers: ['persistentvolume-binder'] });

row('The finalizer kubernetes.io/pv-controller', async (scene) => {
  const { available, pv } = volumesIn(scene);
  const spec = { ...NFS, persistentVolumeReclaimPolicy: 'Delete' };
  await available('in-tree', '1Gi', spec, provisionedBy('kubernetes.io/example'));
  await scene.cluster.eventually(PersistentVolumes, { name: pv('in-tree') }, ({ metadata }) =>
    expect(metadata.finalizers).toEqual(['kubernetes.io/pv-controller']),
  );
  const external = await available('external', '1Gi', spec, provisionedBy('example.com/nfs'));
  expect(external.metadata.finalizers).toBeUndefined();
});

row('Several NFS volumes are recycled at once', async (scene) => {
  const { client, volume, at } = volumesIn(scene);
  const claimRef = { ...at('gone'), uid: 'gone' };
  const spec = { ...NFS, persistentVolumeReclaimPolicy: 'Recycle', claimRef };
  const namesAnotherPod = ({ involvedObject, message }) =>
    /^Recycle failed.*recycler-for-/.test(message) && !message.includes(involvedObject.name);
  // It is a race within Go, so batches are made until one loses it.
  await eventually(
    async () => {
      const release = scene.go.proxy.inject({ verb: 'update' }, { type: 'hold' });
      await Promise.all(Array.from({ length: 8 }, () => volume(crypto.randomUUID(), '1Gi', spec)));
      release();
      await sleep(3000);
      return (await client.list(Events, { namespace: 'default' })).items.some(namesAnotherPod);
    },
    { timeoutMs: 180_000 },
  );
});

rowAlone('A volume appears after its claim', async (scene) => {
  const { client, at, claim, hears, available, claimIs } = volumesIn(scene);
  await scene.start({ flags: ['--pvclaimbinder-sync-period=40s'] });
  await claim('data', '1Gi');
  await hears('data', 'ProvisioningFailed');
  // Its retries after that failure have slowed down by then.
  await sleep(10_000);
  await available('late', '1Gi');
  const phase = async () => (await client.get(PersistentVolumeClaims, at('data'))).status.phase;
  await stays(phase, 'Pending');
  await eventually(() => claimIs('data', 'Bound'), { timeoutMs: 120_000 });
});
