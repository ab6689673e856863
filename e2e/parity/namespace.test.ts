import { expect } from '@jest/globals';
import {
  APIServices,
  conditionOf,
  ConfigMaps,
  defineResource,
  Namespaces,
  Pods,
  Secrets,
  Services,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { namespaceController } from '@kcm/namespace';
import { parity } from '../harness/parity.js';

const HOLD = 'example.com/hold';
const kind = (group, name, plural) =>
  defineResource({ group, version: 'v1', kind: name, plural, namespaced: true });
const NetworkPolicies = kind('networking.k8s.io', 'NetworkPolicy', 'networkpolicies');
const Widgets = kind('example.com', 'Widget', 'widgets');

let client;
const { scenario, difference } = parity({
  controllers: ['namespace-controller'],
  prepare: async (cluster) => ({ client } = cluster),
});

const make = (view, namespace, name, body = {}, finalizers = []) =>
  client.create(view, { metadata: { namespace, name, finalizers }, ...body });
const makePod = (namespace, name, finalizers = []) =>
  make(
    Pods,
    namespace,
    name,
    { spec: { containers: [{ name: 'main', image: 'pause' }] } },
    finalizers,
  );
const release = (view, { metadata }) =>
  client.patch(view, metadata, { metadata: { finalizers: null } });
const exists = async (view, { metadata }) => (await client.get(view, metadata)) !== undefined;
const goes = (name) => eventually(async () => !(await client.get(Namespaces, { name })));

/** Waits for a condition to be true, and returns it. */
async function raised(cluster, name, type) {
  const isTrue = (namespace) => conditionOf(namespace, type)?.status === 'True';
  return conditionOf(await cluster.eventually(Namespaces, { name }, isTrue), type);
}

scenario('every kind goes, a new custom one too, and no neighbour is touched', async (scene) => {
  const { cluster, namespace } = scene;
  const schema = { openAPIV3Schema: { type: 'object' } };
  const neighbour = await make(ConfigMaps, await cluster.namespace(), 'settings');
  await cluster.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await Promise.all([
    make(Widgets, namespace, 'widget'),
    make(ConfigMaps, namespace, 'settings'),
    make(Services, namespace, 'web', { spec: { ports: [{ port: 80 }] } }),
    makePod(namespace, 'web'),
  ]);
  await client.delete(Namespaces, { name: namespace });
  await goes(namespace);
  for (const view of [Widgets, ConfigMaps, Services, Pods]) {
    expect((await client.list(view, { namespace })).items).toEqual([]);
  }
  expect(await exists(ConfigMaps, neighbour)).toBe(true);
});

scenario('nothing is deleted for the first five seconds', async ({ namespace }) => {
  const settings = await make(ConfigMaps, namespace, 'settings');
  const startedAt = performance.now();
  await client.delete(Namespaces, { name: namespace });
  await eventually(async () => !(await exists(ConfigMaps, settings)));
  expect(performance.now() - startedAt).toBeGreaterThanOrEqual(5000);
});

scenario('a NetworkPolicy outlives the pods', async ({ cluster, namespace }) => {
  const pod = await makePod(namespace, 'held', [HOLD]);
  const policy = await make(NetworkPolicies, namespace, 'deny', { spec: { podSelector: {} } });
  await client.delete(Namespaces, { name: namespace });
  await cluster.eventually(Pods, pod.metadata, ({ metadata }) => !!metadata.deletionTimestamp);
  await consistently(() => exists(NetworkPolicies, policy), { forMs: 2000 });
  await release(Pods, pod);
  await goes(namespace);
  expect(await exists(NetworkPolicies, policy)).toBe(false);
});

difference('a pod that a finalizer holds is named', async ({ cluster, namespace }) => {
  await makePod(namespace, 'held', [HOLD]);
  await client.delete(Namespaces, { name: namespace });
  const { message } = await raised(cluster, namespace, 'NamespaceFinalizersRemaining');
  expect(message).toContain(`${HOLD} in 1 resource instances (pods/held)`);
});

scenario('content that a finalizer holds shows in the conditions', async (scene) => {
  const { cluster, namespace } = scene;
  const secret = await make(Secrets, namespace, 'held', {}, [HOLD]);
  await client.delete(Namespaces, { name: namespace });
  expect(await raised(cluster, namespace, 'NamespaceContentRemaining')).toMatchObject({
    reason: 'SomeResourcesRemain',
    message: expect.stringMatching(
      /^Some resources are remaining: secrets. has 1 resource instances/,
    ),
  });
  expect(await raised(cluster, namespace, 'NamespaceFinalizersRemaining')).toMatchObject({
    reason: 'SomeFinalizersRemain',
    message: expect.stringContaining(
      `Some content in the namespace has finalizers remaining: ${HOLD} in 1 resource instances`,
    ),
  });
  await release(Secrets, secret);
  await goes(namespace);
});

scenario('content that waits for the garbage collector goes without it', async ({ namespace }) => {
  const { metadata } = await make(ConfigMaps, namespace, 'owner');
  await client.delete(ConfigMaps, metadata, { propagationPolicy: 'Foreground' });
  await client.delete(Namespaces, { name: namespace });
  await goes(namespace);
  expect(await client.get(ConfigMaps, metadata)).toBeUndefined();
});

scenario("another's finalizer stays, and a dry run then has nothing to write", async (scene) => {
  const { cluster } = scene;
  const name = 'shared';
  await client.create(Namespaces, { metadata: { name }, spec: { finalizers: [HOLD] } });
  await client.delete(Namespaces, { name });
  const { status } = await cluster.eventually(Namespaces, { name }, ({ spec }) => {
    expect(spec.finalizers).toEqual([HOLD]);
  });
  expect(status.conditions.map(({ type, status, reason }) => [type, status, reason])).toEqual([
    ['NamespaceDeletionDiscoveryFailure', 'False', 'ResourcesDiscovered'],
    ['NamespaceDeletionGroupVersionParsingFailure', 'False', 'ParsedGroupVersions'],
    ['NamespaceDeletionContentFailure', 'False', 'ContentDeleted'],
    ['NamespaceContentRemaining', 'False', 'ContentRemoved'],
    ['NamespaceFinalizersRemaining', 'False', 'ContentHasNoFinalizers'],
  ]);
  const writes = [];
  const running = await cluster.run([namespaceController], { dryRun: (one) => writes.push(one) });
  await eventually(() => running.manager.status().isIdle);
  expect(running.manager.explain(Namespaces, { name })[0].notes.join()).toContain(HOLD);
  await running.stop();
  expect(writes.filter((write) => [write.name, write.namespace].includes(name))).toEqual([]);
});

scenario(
  'an unavailable APIService holds up the namespace, but not the rest of its content',
  async ({ cluster, namespace }) => {
    const { metadata } = await client.create(APIServices, {
      metadata: { name: 'v1.broken.example.com' },
      spec: {
        group: 'broken.example.com',
        version: 'v1',
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { namespace: 'default', name: 'missing' },
      },
    });
    await eventually(async () => (await client.discover()).failed.length === 1);
    const settings = await make(ConfigMaps, namespace, 'settings');
    await client.delete(Namespaces, { name: namespace });
    expect(await raised(cluster, namespace, 'NamespaceDeletionDiscoveryFailure')).toMatchObject({
      reason: 'DiscoveryFailed',
      message: expect.stringMatching(/^Discovery failed for some groups, 1 failing: .*broken/),
    });
    expect(await exists(ConfigMaps, settings)).toBe(false);
    await consistently(() => exists(Namespaces, { metadata: { name: namespace } }));
    await client.delete(APIServices, metadata);
    await goes(namespace);
  },
  { alone: true },
);
