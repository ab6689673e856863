import { expect } from '@jest/globals';
import {
  conditionOf,
  ConfigMaps,
  controllerReference,
  defineResource,
  Deployments,
  PodDisruptionBudgets,
  Pods,
  ReplicaSets,
  ReplicationControllers,
  StatefulSets,
  timestamp,
} from '@kcm/core';
import { consistently } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { budgets } from './disruption.fixture.js';

const Fleets = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Fleet',
  plural: 'fleets',
  namespaced: true,
});
const FLEETS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: Fleets.id },
  spec: {
    group: Fleets.group,
    names: { kind: 'Fleet', plural: 'fleets' },
    scope: 'Namespaced',
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
        subresources: {
          scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
        },
      },
    ],
  },
};

const { scenario, difference } = parity({
  controllers: ['disruption-controller'],
  prepare: (cluster) => cluster.apply([FLEETS]),
});
const agoMs = (ms) => timestamp(Date.now() - ms);

scenario(
  'counts ready pods against minAvailable, and lets the apiserver evict just so many',
  async (scene) => {
    const { budget, counts, event, pod, setReady } = budgets(scene);
    await budget({ minAvailable: 1 });
    await counts(0, 1, 0, 0);
    await event('controllermanager Normal NoPods: No matching pods found');
    const [a, b, c] = [await pod('a'), await pod('b'), await pod('c')];
    await setReady(c, 'False');
    const { status } = await counts(3, 1, 2, 1);
    expect(status.conditions).toEqual([
      {
        type: 'DisruptionAllowed',
        status: 'True',
        reason: 'SufficientPods',
        message: '',
        observedGeneration: 1,
        lastTransitionTime: expect.any(String),
      },
    ]);
    const evict = ({ metadata: { name } }) =>
      scene.cluster.client.postSubresource(Pods, { namespace: scene.namespace, name }, 'eviction', {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name },
      });
    await evict(a);
    const spent = await counts(3, 1, 1, 0);
    expect(conditionOf(spent, 'DisruptionAllowed').reason).toBe('InsufficientPods');
    await scene.cluster.eventually(
      PodDisruptionBudgets,
      spent.metadata,
      (one) => !one.status.disruptedPods,
    );
    await setReady(c, 'True');
    await counts(3, 1, 2, 1);
    await evict(b);
    await counts(3, 1, 1, 0);
  },
);

scenario('adds up the sizes of every kind of owner, and rounds percentages up', async (scene) => {
  const { at, budget, counts, create, event, pod } = budgets(scene);
  const deployment = await create(Deployments, { replicas: 2 });
  const ownerReferences = [controllerReference(Deployments, deployment)];
  const owners = [
    await create(ReplicaSets, { replicas: 100 }, { name: 'old', ownerReferences }),
    await create(ReplicaSets, { replicas: 100 }, { name: 'new', ownerReferences }),
    await create(ReplicaSets, { replicas: 1 }, { name: 'alone' }),
    await create(StatefulSets, { replicas: 1 }),
    await create(ReplicationControllers, { replicas: 1, selector: { app: 'web' } }),
    await create(Fleets, { replicas: 2 }),
  ];
  for (const [i, owner] of owners.entries()) await pod(`p${i}`, owner);
  await pod('unmanaged');
  await budget({ maxUnavailable: '15%' });
  await counts(7, 5, 7, 2);
  await event(expect.stringMatching(/^controllermanager Warning UnmanagedPods: /));
  await scene.cluster.client.patch(PodDisruptionBudgets, at, {
    spec: { maxUnavailable: null, minAvailable: '50%' },
  });
  await counts(7, 4, 7, 3);
});

scenario('selects every pod with an empty selector, and none without one', async (scene) => {
  const { at, budget, counts, pod } = budgets(scene);
  await pod('a', undefined, { labels: {} });
  await budget({ selector: {}, minAvailable: 0 });
  await counts(1, 0, 1, 1);
  await scene.cluster.client.patch(PodDisruptionBudgets, at, { spec: { selector: null } });
  await counts(0, 0, 0, 0);
});

for (const [what, ownerOf, message] of [
  [
    'is gone',
    () => ({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: 'gone', uid: 'gone' } }),
    'found no controllers for pod "a"',
  ],
  [
    'has no scale',
    ({ cluster, namespace }) =>
      cluster.client.create(ConfigMaps, { metadata: { namespace, name: 'map' } }),
    'configmaps does not implement the scale subresource',
  ],
]) {
  scenario(`allows nothing when an owner ${what}`, async (scene) => {
    const { at, budget, event, pod } = budgets(scene);
    await pod('a', await ownerOf(scene));
    await budget({ maxUnavailable: 1 });
    await scene.cluster.eventually(PodDisruptionBudgets, at, ({ status }) =>
      expect(status).toMatchObject({
        disruptionsAllowed: 0,
        conditions: [{ status: 'False', reason: 'SyncFailed', message }],
      }),
    );
    await event(
      `controllermanager Warning CalculateExpectedPodCountFailed: Failed to calculate the number of expected pods: ${message}`,
    );
  });
}

scenario('counts an eviction until its pod is deleted, or for two minutes', async (scene) => {
  const { at, budget, charge, counts, pod } = budgets(scene);
  await pod('a');
  await budget({ minAvailable: 0 });
  await counts(1, 0, 1, 1);
  await charge('a', agoMs(0));
  await counts(1, 0, 0, 0);
  await charge('never-was', agoMs(0));
  await scene.cluster.eventually(PodDisruptionBudgets, at, ({ status }) =>
    expect(Object.keys(status.disruptedPods)).toEqual(['a']),
  );
  await charge('a', agoMs(130_000));
  expect((await counts(1, 0, 1, 1)).status.disruptedPods).toBeUndefined();
});

scenario('withdraws an old DisruptionTarget, unless the kubelet set it', async (scene) => {
  const { pod, setStatus } = budgets(scene);
  const marked = async (name, reason, ageMs) => {
    const mark = {
      type: 'DisruptionTarget',
      status: 'True',
      reason,
      lastTransitionTime: agoMs(ageMs),
    };
    return setStatus(await pod(name), { conditions: [{ type: 'Ready', status: 'True' }, mark] });
  };
  const kept = [
    await marked('kubelet', 'TerminationByKubelet', 600_000),
    await marked('new', 'PreemptionByScheduler', 0),
  ];
  const old = await marked('old', 'PreemptionByScheduler', 118_000);
  await scene.cluster.eventually(Pods, old.metadata, ({ status }) =>
    expect(status.conditions).toEqual([
      old.status.conditions[0],
      {
        type: 'DisruptionTarget',
        status: 'False',
        observedGeneration: 1,
        lastProbeTime: null,
        lastTransitionTime: expect.any(String),
      },
    ]),
  );
  await consistently(async () => {
    for (const one of kept)
      expect((await scene.cluster.client.get(Pods, one.metadata)).status).toEqual(one.status);
  });
});

difference('stops counting a pod that is relabelled out of the budget', async (scene) => {
  const { budget, counts, pod } = budgets(scene);
  const [a] = [await pod('a'), await pod('b')];
  await budget({ minAvailable: 1 });
  await counts(2, 1, 2, 1);
  await scene.cluster.client.patch(Pods, a.metadata, { metadata: { labels: { app: 'debug' } } });
  await counts(1, 1, 1, 0);
});

difference('follows a workload that grows without gaining a pod', async (scene) => {
  const { at, budget, counts, create, pod } = budgets(scene);
  await pod('a', await create(StatefulSets, { replicas: 1 }));
  await budget({ maxUnavailable: 1 });
  await counts(1, 0, 1, 1);
  await scene.cluster.client.patch(StatefulSets, at, { spec: { replicas: 3 } });
  await counts(3, 2, 1, 0);
});
