import { expect } from '@jest/globals';
import { conditionOf, EndpointSlices, Pods, Services } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { endpointsOf } from '../parity/endpointslice.fixture.js';
import { deployments, REVISION } from '../parity/workloads.fixture.js';
import { BUSY } from './snapshot.fixture.js';
import { blockMove, volumeScene } from './volumes.fixture.js';

// Each of these starts some work and leaves it unfinished. The `finish` that it returns is called
// under the next leader, lets the work go on, and checks the outcome.

const REPLICAS = 8;
const isNew = ({ spec }) => spec.containers[0].image === 'app:2';
const isReady = (pod) => conditionOf(pod, 'Ready')?.status === 'True';

async function deployed(cluster, spec) {
  const web = deployments({ cluster, namespace: await cluster.namespace(BUSY) });
  await web.deploy(spec);
  await web.complete();
  return web;
}

/** The rollout made one ReplicaSet, and no pod twice. */
async function expectOneRollout(cluster, web, replicas) {
  const { namespace } = web.at;
  await web.when(({ metadata }) => metadata.annotations[REVISION] === '2');
  await web.complete();
  await web.sizesWhen({ 'app:1': 0, 'app:2': replicas });
  const made = (await cluster.requests())
    .filter((one) => one.namespace === namespace && one.verb === 'create' && one.code === 201)
    .filter(({ subresource }) => !subresource)
    .map(({ resource }) => resource);
  expect(made.filter((resource) => resource === 'replicasets')).toHaveLength(2);
  expect(made.filter((resource) => resource === 'pods')).toHaveLength(2 * replicas);
}

/** Returns while the leader is still making and deleting pods. */
export async function startRollingUpdate(cluster) {
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } };
  const web = await deployed(cluster, { replicas: REPLICAS, strategy });
  const { namespace } = web.at;
  await cluster.client.create(Services, {
    metadata: web.at,
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  });
  const firstFour = new Set();
  const release = cluster.nodes.hold('ready', (pod) => {
    if (pod.metadata.namespace !== namespace || !isNew(pod)) return false;
    if (firstFour.size < 4) firstFour.add(pod.metadata.uid);
    return !firstFour.has(pod.metadata.uid);
  });
  let fewestReady = REPLICAS;
  const untilUpdated = (count) =>
    eventually(async () => {
      const ready = (await web.pods()).filter(isReady);
      fewestReady = Math.min(fewestReady, ready.length);
      return ready.filter(isNew).length >= count;
    });
  await web.setImage('app:2');
  await untilUpdated(1);

  return async function finish() {
    release();
    await untilUpdated(REPLICAS);
    expect(fewestReady).toBeGreaterThanOrEqual(REPLICAS - 1);
    await expectOneRollout(cluster, web, REPLICAS);
    const names = (await web.pods()).map(({ metadata }) => metadata.name);
    await eventually(async () => {
      const endpoints = endpointsOf(await web.list(EndpointSlices));
      expect(endpoints.map(({ targetRef }) => targetRef.name).sort()).toEqual(names.sort());
    });
  };
}

/** The old pods are still terminating. */
export async function startRecreate(cluster) {
  const web = await deployed(cluster, { replicas: 2, strategy: { type: 'Recreate' } });
  const release = cluster.nodes.hold('finish', { namespace: web.at.namespace });
  await web.setImage('app:2');
  await web.podsWhen(0);

  return async function finish() {
    expect((await web.list(Pods)).map(isNew)).toEqual([false, false]);
    release();
    await expectOneRollout(cluster, web, 2);
  };
}

/** The old node has yet to unmount the volume. */
export async function startVolumeMove(cluster, storage) {
  const scene = await volumeScene(cluster, storage, BUSY);
  const unmount = await blockMove(cluster, storage, scene);

  return async function finish() {
    expect(await scene.attachments('from')).toHaveLength(1);
    expect(await scene.attachments('to')).toEqual([]);
    unmount();
    await scene.untilListed('to', scene.volume('from'));
    expect(await scene.attachments('from')).toEqual([]);
  };
}
