import { expect } from '@jest/globals';
import { Pods, StatefulSets } from '@kcm/core';
import { CLAIMED, imageOf, statefulSets } from '../../parity/sets.fixture.js';
import { template } from '../../parity/workloads.fixture.js';
import { becomes, page, stays } from '../page.js';

const { row } = page('statefulset', { controllers: ['statefulset'] });
const whenDeleted = (policy) => ({ persistentVolumeClaimRetentionPolicy: { whenDeleted: policy } });

row('The last updated pod is ready, but not yet for minReadySeconds', async (scene) => {
  const { deploy, change, hold, setImage, versions, statusIs } = statefulSets(scene);
  await deploy({ replicas: 1 });
  const release = hold('ready', 'app:2');
  await setImage('app:2');
  await versions.are({ 0: '2' });
  await change({ minReadySeconds: 600 });
  const { status } = await statusIs({ updatedReplicas: 1 });
  expect(status.currentRevision).not.toBe(status.updateRevision);
  release();
  await statusIs({ availableReplicas: 0, currentRevision: status.updateRevision });
});

row('whenDeleted is changed to Retain', async (scene) => {
  const { deploy, change, settled, owners, pod, unready, statusIs } = statefulSets(scene);
  await deploy({ ...CLAIMED, replicas: 3, ...whenDeleted('Delete') });
  await change({ replicas: 2 });
  await settled();
  await owners.are({ 0: 'web', 1: 'web', 2: 'web' });
  await unready(await pod(1));
  await statusIs({ readyReplicas: 1 });
  await change(whenDeleted('Retain'));
  await statusIs({});
  await owners.stay({ 0: '', 1: 'web', 2: 'web' });
});

row('The set is made anew over its pods, with one more claim template', async (scene) => {
  const { at, deploy, declare, versions, pod, warned } = statefulSets(scene);
  const { client } = scene.cluster;
  await deploy({ replicas: 1 });
  await client.delete(StatefulSets, at);
  await client.patch(Pods, (await pod(0)).metadata, { metadata: { ownerReferences: null } });
  await declare({ ...CLAIMED, replicas: 1, template: template('app:2') });
  await warned('FailedUpdate');
  await versions.stay({ 0: '1' });
});

row('A template whose pod cannot start is corrected', async (scene) => {
  const { deploy, behave, setImage, versions, statusIs, pod } = statefulSets(scene);
  await deploy({ replicas: 1 });
  behave({ waiting: 'ImagePullBackOff' }, 'app:typo');
  await setImage('app:typo');
  await versions.stay({ 0: 'typo' });
  await setImage('app:2');
  await statusIs({});
  await stays(async () => imageOf(await pod(0)), 'app:typo', 15_000);
});

row('An OnDelete update has reached every pod', async (scene) => {
  const { at, deploy, setImage, remove, statusIs } = statefulSets(scene);
  const { status } = await deploy({ replicas: 1, updateStrategy: { type: 'OnDelete' } });
  await setImage('app:2');
  await statusIs({});
  await remove(0);
  await statusIs({ updatedReplicas: 1, availableReplicas: 1 });
  const current = async () =>
    (await scene.cluster.client.get(StatefulSets, at)).status.currentRevision;
  await stays(current, status.currentRevision);
});

row('Pods fail before they are ever ready', async (scene) => {
  const { at, declare, behave } = statefulSets(scene);
  const made = () =>
    scene.go.proxy.matching({ verb: 'create', resource: 'pods', namespace: at.namespace });
  behave({ rejected: 'OutOfcpu' }, 'app:1');
  await declare({ replicas: 1 });
  // A back-off that doubles from even 100 ms would need over a day for as many.
  await becomes(() => made().length > 20, true);
  await scene.cluster.client.delete(StatefulSets, at);
});
