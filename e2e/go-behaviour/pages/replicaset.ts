import { expect } from '@jest/globals';
import { conditionOf, Pods, ReplicaSets, timestamp } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { template, workloads } from '../../parity/workloads.fixture.js';
import { becomes, page, stays, touch } from '../page.js';

const { row } = page('replicaset', { controllers: ['replicaset'] });
const refuse = ({ go, namespace }, verb) =>
  go.proxy.inject({ verb, resource: 'pods', namespace }, { type: 'refuse', code: 403 });

/** A ready pod that no simulated node touches. */
async function place(scene, name, nodeName, readyAtMs, restartCount = 0) {
  const { metadata, spec } = template();
  const pod = await scene.cluster.client.create(Pods, {
    metadata: { ...metadata, namespace: scene.namespace, name },
    spec: { ...spec, nodeName },
  });
  return workloads(scene).setStatus(pod, {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: timestamp(readyAtMs) }],
    containerStatuses: [{ name: 'app', image: 'app:1', imageID: '', ready: true, restartCount }],
  });
}
const namesOf = (pods) => pods.map(({ metadata }) => metadata.name);

row('Refused pods are tried again', async (scene) => {
  const refusal = refuse(scene, 'create');
  await workloads(scene).create(ReplicaSets);
  // The wait doubles from 5 ms, so the 13th is of 20 s. Status writes spend some of the tries.
  const longestWaitMs = () => {
    const times = scene.go.proxy
      .matching({ verb: 'create', resource: 'pods', namespace: scene.namespace })
      .map(({ atMs }) => atMs);
    return Math.max(...times.slice(1).map((atMs, i) => atMs - times[i]));
  };
  await eventually(() => longestWaitMs() > 60_000, { timeoutMs: 300_000 });
  refusal();
});

row('Rule 5 and a ReplicaSet without an owner', async (scene) => {
  const { create, podsWhen } = workloads(scene);
  await place(scene, 'alone', 'a', Date.now());
  for (const name of ['one', 'two']) await place(scene, name, 'b', Date.now() - 9_000_000);
  await create(ReplicaSets, { replicas: 2 });
  expect(namesOf(await podsWhen(2))).toEqual(['one', 'two']);
});

row('Rules 7 and 8, and pods that became ready at similar times', async (scene) => {
  const { create, podsWhen, setStatus } = workloads(scene);
  const readyAtMs = Date.now() - 6_000_000;
  const pods = [
    await place(scene, 'a', 'a', readyAtMs),
    await place(scene, 'b', 'b', readyAtMs - 5000),
  ];
  const [, higher] = pods.toSorted((a, b) => (a.metadata.uid < b.metadata.uid ? -1 : 1));
  await setStatus(higher, {
    containerStatuses: [{ ...higher.status.containerStatuses[0], restartCount: 9 }],
  });
  await stays(async () => (await podsWhen(2)).length, 2);
  await create(ReplicaSets);
  expect(namesOf(await podsWhen(1))).toEqual(namesOf([higher]));
});

row('ReplicaFailure and a change of reason', async (scene) => {
  const { at, create } = workloads(scene);
  const { client } = scene.cluster;
  const reason = async () =>
    conditionOf(await client.get(ReplicaSets, at), 'ReplicaFailure')?.reason;
  await place(scene, 'a', 'a', Date.now());
  refuse(scene, 'create');
  const deletes = refuse(scene, 'delete');
  await create(ReplicaSets, { replicas: 2 });
  await becomes(reason, 'FailedCreate');
  await client.patch(ReplicaSets, at, { spec: { replicas: 0 } });
  await eventually(() => deletes.hits > 0);
  await stays(reason, 'FailedCreate');
  deletes();
  await touch(ReplicaSets, at);
  await becomes(reason, undefined);
});
