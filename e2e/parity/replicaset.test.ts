import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from '@jest/globals';
import {
  conditionOf,
  controllerOf,
  Events,
  MutatingWebhookConfigurations,
  Namespaces,
  Pods,
  ReplicaSets,
  ReplicationControllers,
  timestamp,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { template, workloads } from './workloads.fixture.js';

const { scenario, difference } = parity({
  controllers: ['replicaset-controller', 'replicationcontroller-controller'],
  cluster: { nodes: 1 },
});

const namesOf = (pods) => pods.map(({ metadata }) => metadata.name).sort();

/** A pod that no simulated node touches. */
async function placePod(scene, name, { node = 'elsewhere', labels, metadata, status } = {}) {
  const { metadata: base, spec } = template('app:1', labels);
  const pod = await scene.cluster.client.create(Pods, {
    metadata: { ...base, ...metadata, namespace: scene.namespace, name },
    spec: { ...spec, nodeName: node, schedulerName: 'none' },
  });
  return status ? workloads(scene).setStatus(pod, status) : pod;
}

function running(readyForMs, more) {
  const lastTransitionTime = timestamp(Date.now() - readyForMs);
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime }],
    ...more,
  };
}

scenario('makes pods from the template, reports them and replaces one that goes', async (scene) => {
  const { at, create, event, podsWhen } = workloads(scene);
  const metadata = { labels: { app: 'web' }, annotations: { constructor: 'kept' } };
  const set = await create(ReplicaSets, { replicas: 3, template: { ...template(), metadata } });
  const [first] = await podsWhen(3);
  expect(first.metadata).toMatchObject({ ...metadata, generateName: 'web-' });
  expect(first.metadata.ownerReferences).toEqual([
    {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      name: 'web',
      uid: set.metadata.uid,
      controller: true,
      blockOwnerDeletion: true,
    },
  ]);
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) =>
    expect(status).toEqual({
      observedGeneration: 1,
      replicas: 3,
      fullyLabeledReplicas: 3,
      readyReplicas: 3,
      availableReplicas: 3,
    }),
  );
  await event(`replicaset-controller Normal SuccessfulCreate: Created pod: ${first.metadata.name}`);
  await scene.cluster.client.delete(Pods, first.metadata);
  expect(namesOf(await podsWhen(3))).not.toContain(first.metadata.name);
});

scenario(
  'adopts by a set-based selector, and releases a pod that stops matching',
  async (scene) => {
    const { at, create, podsWhen } = workloads(scene);
    const { client } = scene.cluster;
    const orphan = await placePod(scene, 'orphan', { labels: { app: 'old' } });
    const other = await placePod(scene, 'other', { labels: { app: 'old', canary: 'yes' } });
    const matchExpressions = [
      { key: 'app', operator: 'In', values: ['web', 'old'] },
      { key: 'canary', operator: 'DoesNotExist' },
    ];
    await create(ReplicaSets, { replicas: 2, selector: { matchExpressions } });
    await scene.cluster.eventually(ReplicaSets, at, ({ status }) =>
      expect(status).toMatchObject({ replicas: 2, fullyLabeledReplicas: 1 }),
    );
    expect(controllerOf(await client.get(Pods, orphan.metadata)).name).toBe('web');
    expect(controllerOf(await client.get(Pods, other.metadata))).toBeUndefined();
    await client.patch(Pods, orphan.metadata, { metadata: { labels: { app: 'free' } } });
    await scene.cluster.eventually(Pods, orphan.metadata, (pod) => !controllerOf(pod));
    await podsWhen(4);
  },
);

scenario('scales down in the documented order', async (scene) => {
  const { at, create, event, pods } = workloads(scene);
  const hour = 3_600_000;
  const cost = { annotations: { 'controller.kubernetes.io/pod-deletion-cost': '-5' } };
  const old = running(100 * hour);
  const restarted = {
    containerStatuses: [{ name: 'app', image: 'a', imageID: '', ready: true, restartCount: 3 }],
  };
  const order = {
    unbound: { node: '' },
    pending: { node: 'a' },
    unready: { node: 'b', status: { phase: 'Running' } },
    cheap: { node: 'c', metadata: cost, status: old },
    crowded: { node: 'd', status: running(50 * hour) },
    recent: { node: 'e', status: running(hour) },
    restarted: { node: 'f', status: { ...old, ...restarted } },
    last: { node: 'd', status: old },
  };
  for (const [name, pod] of Object.entries(order)) await placePod(scene, name, pod);
  // Crowding is counted over the ReplicaSets of one owner.
  const ownerReferences = [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      name: 'x',
      uid: scene.namespace,
      controller: true,
    },
  ];
  let left = Object.keys(order);
  await create(ReplicaSets, { replicas: left.length }, { ownerReferences });
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) => status.replicas === 8);
  while (left.length > 1) {
    left = left.slice(1);
    await scene.cluster.client.patch(ReplicaSets, at, { spec: { replicas: left.length } });
    await eventually(async () => (await pods()).length === left.length);
    expect(namesOf(await pods())).toEqual(left.toSorted());
  }
  await event('replicaset-controller Normal SuccessfulDelete: Deleted pod: cheap');
});

scenario('counts a pod as available once it has been ready for minReadySeconds', async (scene) => {
  const { at, create } = workloads(scene);
  await placePod(scene, 'soon', { status: running(56_000) });
  await placePod(scene, 'late', { status: running(-3_600_000) });
  await create(ReplicaSets, { replicas: 2, minReadySeconds: 60 });
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) =>
    expect(status).toMatchObject({ readyReplicas: 2, availableReplicas: 1 }),
  );
});

scenario('reports refused pods as a ReplicaFailure until they are admitted', async (scene) => {
  const { at, create, event, podsWhen, quota } = workloads(scene);
  const lift = await quota('pods', 1);
  await create(ReplicaSets, { replicas: 3 });
  const failed = await scene.cluster.eventually(
    ReplicaSets,
    at,
    ({ status }) => !!status.conditions,
  );
  expect(conditionOf(failed, 'ReplicaFailure')).toMatchObject({
    status: 'True',
    reason: 'FailedCreate',
    message: expect.stringContaining('quota'),
  });
  await event(
    expect.stringMatching(/^replicaset-controller Warning FailedCreate: .*Error creating: .*quota/),
  );
  await lift();
  await podsWhen(3);
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) => !status.conditions);
});

scenario('says nothing when a terminating namespace refuses pods', async (scene) => {
  const { at, create, list } = workloads(scene);
  await create(ReplicaSets, { replicas: 0 });
  await scene.cluster.client.delete(Namespaces, { name: scene.namespace });
  const probe = () => placePod(scene, undefined, { labels: {}, metadata: { generateName: 'p-' } });
  await eventually(() => expect(probe()).rejects.toThrow('being terminated'));
  await scene.cluster.client.patch(ReplicaSets, at, { spec: { replicas: 2 } });
  const set = await scene.cluster.eventually(
    ReplicaSets,
    at,
    ({ status }) => status.observedGeneration === 2,
  );
  expect(set.status).toEqual({ observedGeneration: 2, replicas: 0 });
  expect(await list(Events)).toEqual([]);
});

scenario('only counts the pods of a ReplicaSet that is being deleted', async (scene) => {
  const { at, create, pods, podsWhen } = workloads(scene);
  const { client } = scene.cluster;
  await create(ReplicaSets, { replicas: 2 }, { finalizers: ['example.com/hold'] });
  const [first] = await podsWhen(2);
  await client.delete(ReplicaSets, at);
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) => status.observedGeneration === 2);
  await client.delete(Pods, first.metadata);
  await placePod(scene, 'orphan');
  await scene.cluster.eventually(ReplicaSets, at, ({ status }) => status.replicas === 1);
  await consistently(async () => expect((await pods()).filter(controllerOf)).toHaveLength(1));
});

scenario('makes pods for the longest legal name', async (scene) => {
  const { create, podsWhen } = workloads(scene);
  await create(ReplicaSets, {}, { name: 'n'.repeat(253) });
  expect((await podsWhen(1))[0].metadata.name).toMatch(/^n{58}\w{5}$/);
});

difference('replaces pods that fail at once with back-off, and says so', async (scene) => {
  const { create, event, fail, list, pods, podsWhen } = workloads(scene);
  const release = scene.cluster.nodes.hold('bind', { namespace: scene.namespace });
  await create(ReplicaSets);
  await podsWhen(1);
  const failAll = async () => Promise.all((await pods()).map(fail));
  await consistently(failAll, { forMs: 4000 });
  await eventually(async () => (await failAll(), (await list(Pods)).length > 2));
  expect((await list(Pods)).length).toBeLessThanOrEqual(8);
  await event(
    expect.stringMatching(/Warning BackOff: Pods keep failing .* Waiting \S+ to replace/),
  );
  release();
  await podsWhen(1);
});

difference('relieves crowded nodes for a ReplicaSet that has no owner', async (scene) => {
  const { create, podsWhen } = workloads(scene);
  await placePod(scene, 'alone', { node: 'a', status: running(1000) });
  await placePod(scene, 'one', { node: 'b', status: running(9_000_000) });
  await placePod(scene, 'two', { node: 'b', status: running(9_000_000) });
  await create(ReplicaSets, { replicas: 2 });
  expect(namesOf(await podsWhen(2))).toContain('alone');
});

scenario('names every pod by the generateName that a webhook gives it', async (scene) => {
  const { cluster, namespace } = scene;
  const { create, podsWhen } = workloads(scene);
  const patch = btoa(
    JSON.stringify([{ op: 'add', path: '/metadata/generateName', value: 'renamed-' }]),
  );
  const server = createServer(cluster.tls, (incoming, reply) => {
    void json(incoming).then(({ request: { uid }, ...review }) => {
      const response = { uid, allowed: true, patchType: 'JSONPatch', patch };
      reply
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ ...review, response }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.defer(() => server.close().closeAllConnections());
  const webhook = {
    name: 'rename.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: {
      url: `https://127.0.0.1:${server.address().port}/`,
      caBundle: btoa(cluster.tls.ca),
    },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
  };
  await cluster.client.create(MutatingWebhookConfigurations, {
    metadata: { name: namespace },
    webhooks: [webhook],
  });
  const probe = { metadata: { namespace, generateName: 'probe-' }, spec: template().spec };
  const isHeeded = async () =>
    (await cluster.client.create(Pods, probe, { dryRun: true })).metadata.name.startsWith(
      'renamed-',
    );
  await eventually(isHeeded);
  // What the manager knows of webhooks may be a second old.
  await consistently(isHeeded, { forMs: 1100 });
  await create(ReplicaSets, { replicas: 3 });
  expect(namesOf(await podsWhen(3)).join()).toMatch(/^(renamed-\w{5},?){3}$/);
});

scenario('replaces a pod whose reference names its ReplicaSet in an older way', async (scene) => {
  const { create, podsWhen } = workloads(scene);
  const { client } = scene.cluster;
  await create(ReplicaSets);
  const [{ metadata }] = await podsWhen(1);
  const ownerReferences = [{ ...metadata.ownerReferences[0], apiVersion: 'extensions/v1beta1' }];
  await client.patch(Pods, metadata, { metadata: { ownerReferences } });
  await scene.cluster.eventually(
    ReplicaSets,
    workloads(scene).at,
    ({ status }) => status.readyReplicas === 1,
  );
  await client.delete(Pods, metadata, { gracePeriodSeconds: 0 });
  expect(namesOf(await podsWhen(1))).not.toEqual([metadata.name]);
});

scenario(
  'a ReplicationController adopts, makes, releases, reports and scales down',
  async (scene) => {
    const { at, create, event, podsWhen } = workloads(scene);
    const { client } = scene.cluster;
    const orphan = await placePod(scene, 'orphan', { status: running(0) });
    const { metadata } = await create(ReplicationControllers, {
      replicas: 3,
      selector: { app: 'web' },
    });
    const reference = {
      apiVersion: 'v1',
      kind: 'ReplicationController',
      name: 'web',
      uid: metadata.uid,
      controller: true,
      blockOwnerDeletion: true,
    };
    await scene.cluster.eventually(ReplicationControllers, at, ({ status }) =>
      expect(status).toEqual({
        observedGeneration: 1,
        replicas: 3,
        fullyLabeledReplicas: 3,
        readyReplicas: 3,
        availableReplicas: 3,
      }),
    );
    const pods = await podsWhen(3);
    expect(pods.map(controllerOf)).toEqual([reference, reference, reference]);
    await event(`replication-controller Normal SuccessfulCreate: Created pod: ${namesOf(pods)[1]}`);

    await client.patch(Pods, orphan.metadata, { metadata: { labels: { app: 'other' } } });
    await podsWhen(4);
    await client.patch(ReplicationControllers, at, { spec: { replicas: 0 } });
    expect((await podsWhen(1)).map((pod) => [pod.metadata.name, controllerOf(pod)])).toEqual([
      ['orphan', undefined],
    ]);
  },
);

scenario(
  'a ReplicationController reports a quota that refuses its pods, and recovers',
  async (scene) => {
    const { at, create, podsWhen, quota } = workloads(scene);
    const lift = await quota('pods', 1);
    await create(ReplicationControllers, { replicas: 2, selector: { app: 'web' } });
    const failure = (controller) => conditionOf(controller, 'ReplicaFailure');
    await scene.cluster.eventually(
      ReplicationControllers,
      at,
      (one) => failure(one)?.reason === 'FailedCreate',
    );
    await lift();
    await podsWhen(2);
    await scene.cluster.eventually(ReplicationControllers, at, (one) => !failure(one));
  },
);

difference('a ReplicationController backs off when its pods fail at once', async (scene) => {
  const { create, list } = workloads(scene);
  const undo = scene.cluster.nodes.behave(
    { rejected: 'OutOfcpu' },
    ({ metadata }) => metadata.namespace === scene.namespace,
  );
  await create(ReplicationControllers, { selector: { app: 'web' } });
  await eventually(async () =>
    expect((await list(Events)).map(({ reason }) => reason)).toContain('BackOff'),
  );
  undo();
});
