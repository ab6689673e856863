import { expect } from '@jest/globals';
import { CSIDrivers, PersistentVolumeClaims as Claims, PersistentVolumes, Pods } from '@kcm/core';
import { volumesIn } from '../../parity/volumes.fixture.js';
import { FLEX, installFlexDriver } from '../flex-driver.js';
import { page, stays } from '../page.js';

const { row } = page('volume-helpers', {
  controllers: ['persistentvolume-expander', 'ephemeral-volume', 'selinux-warning-controller'],
  prepare: installFlexDriver,
});

const ephemeral = (s) => ({ ephemeral: { volumeClaimTemplate: { spec: s.claimSpec() } } });
const finish = (s, name) =>
  s.client.patch(Pods, s.at(name), { status: { phase: 'Succeeded' } }, { subresource: 'status' });

/** Binds by hand, since no binder runs. */
async function bound(s, name, source) {
  const { metadata } = await s.claim(name, '1Gi', { volumeName: s.pv(name) });
  await s.volume(name, '1Gi', { ...source, claimRef: { ...s.at(name), uid: metadata.uid } });
  const status = { phase: 'Bound', capacity: { storage: '1Gi' } };
  await s.client.patch(Claims, metadata, { status }, { subresource: 'status' });
}

row('A FlexVolume claim asks for more', async (scene) => {
  const s = volumesIn(scene);
  await s.storageClass('d.io');
  await bound(s, 'flex', { csi: undefined, ...FLEX });
  await s.client.patch(Claims, s.at('flex'), { spec: s.claimSpec('2Gi') });
  await s.cluster.eventually(PersistentVolumes, { name: s.pv('flex') }, ({ spec }) =>
    expect(spec.capacity.storage).toBe('2Gi'),
  );
});

row("One of a pod's ephemeral claims is someone else's", async (scene) => {
  const s = volumesIn(scene);
  await s.claim('web-v1');
  await s.pod('web', [ephemeral(s), ephemeral(s), ephemeral(s)]);
  await s.claimIs('web-v0', 'Pending');
  await s.hears('web', 'FailedBinding');
  await stays(() => s.client.get(Claims, s.at('web-v2')), undefined);
});

row('The ephemeral claim of a finished pod is deleted', async (scene) => {
  const s = volumesIn(scene);
  await s.pod('web', [ephemeral(s)]);
  const { uid } = (await s.claimIs('web-v0', 'Pending')).metadata;
  await finish(s, 'web');
  await stays(async () => (await s.client.get(Claims, s.at('web-v0'))).metadata.uid, uid);
  await s.client.delete(Claims, s.at('web-v0'));
  expect((await s.claimIs('web-v0', 'Pending')).metadata.uid).not.toBe(uid);
});

row('A finished pod has another SELinux label', async (scene) => {
  const s = volumesIn(scene);
  await s.client.create(CSIDrivers, { metadata: { name: 'd.io' }, spec: { seLinuxMount: true } });
  await bound(s, 'data');
  const labelled = (level) => ({ securityContext: { seLinuxOptions: { level } } });
  await s.pod('done', ['data'], labelled('s0:c1,c2'));
  await finish(s, 'done');
  await s.pod('next', ['data'], labelled('s0:c3,c4'));
  await s.hears('next', 'SELinuxLabelConflict');
});
