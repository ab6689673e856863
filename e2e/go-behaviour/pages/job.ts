import { expect } from '@jest/globals';
import { Jobs, Pods, timestamp } from '@kcm/core';
import { batch, HOUR_MS, isTracked, template, TRACKING } from '../../parity/jobs.fixture.js';
import { page, stays } from '../page.js';

const { row } = page('job', { controllers: ['job'] });

row('A Job is resumed after its old deadline', async (scene) => {
  const { at, create, edit, condition, setStatus, list } = batch(scene);
  await create({ suspend: true, activeDeadlineSeconds: 600 });
  await condition('Suspended');
  await setStatus(Jobs, at, { startTime: timestamp(Date.now() - HOUR_MS) });
  await edit({ suspend: false });
  await condition('Failed', { reason: 'DeadlineExceeded' });
  expect(await list(Pods)).toEqual([]);
});

row('A tracked pod appears after its Job has gone', async (scene) => {
  const { at, list } = batch(scene);
  const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'gone', uid: 'x', controller: true };
  const metadata = { ...at, ownerReferences: [owner], finalizers: [TRACKING] };
  // No node touches it, so that its creation is all that Go hears of it.
  await scene.cluster.client.create(Pods, { metadata, spec: template({ nodeName: 'none' }).spec });
  await stays(async () => (await list(Pods)).map(isTracked), [true], 15_000);
});

row('A deleted pod exits with 0 within a second', async (scene) => {
  const { create, running, status } = batch(scene);
  scene.cluster.nodes.behave({ exitCodeOnDelete: 0 }, { namespace: scene.namespace });
  await create({ completions: 5, parallelism: 5 });
  for (const pod of await running(5)) await scene.cluster.client.delete(Pods, pod.metadata);
  await status({ succeeded: expect.any(Number) });
});

row('A Job is in back-off while a pod is ready', async (scene) => {
  const { at, create, running, fail, list, status } = batch(scene);
  await create({ completions: 7, parallelism: 7 });
  const pods = await running(7);
  await status({ ready: 7 });
  await Promise.all(pods.slice(1).map((pod) => fail(pod, { agoMs: 0 })));
  const failed = async () => (await scene.cluster.client.get(Jobs, at)).status.failed;
  await stays(failed, undefined, 15_000);
  expect((await list(Pods)).filter(isTracked)).toHaveLength(7);
});
