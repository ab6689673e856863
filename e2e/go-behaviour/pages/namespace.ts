import { expect } from '@jest/globals';
import { conditionOf, ConfigMaps, Namespaces, Pods } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { template } from '../../parity/workloads.fixture.js';
import { page, stays } from '../page.js';

const { row } = page('namespace', { controllers: ['namespace'] });
const held = (namespace) => ({ namespace, name: 'held', finalizers: ['example.com/hold'] });

row('Pods that remain', async ({ cluster: { client }, namespace, go }) => {
  await client.create(Pods, { metadata: held(namespace), spec: template().spec });
  await client.delete(Namespaces, { name: namespace });
  await eventually(
    () => go.proxy.matching({ verb: 'deletecollection', resource: 'pods', namespace }).length >= 2,
  );
  const raised = async () =>
    ((await client.get(Namespaces, { name: namespace })).status.conditions ?? []).filter(
      ({ status }) => status === 'True',
    );
  await stays(raised, []);
});

row('Some kind cannot be examined', async ({ cluster, namespace, go }) => {
  go.proxy.inject({ resource: 'secrets', namespace }, { type: 'refuse', code: 500 });
  await cluster.client.delete(Namespaces, { name: namespace });
  await cluster.eventually(Namespaces, { name: namespace }, (one) => {
    expect(conditionOf(one, 'NamespaceContentRemaining')).toMatchObject({
      status: 'False',
      reason: 'ContentRemoved',
    });
  });
});

/** The times between Go's attempts to delete a namespace's ConfigMaps. */
function waitsInSeconds({ go, namespace }) {
  const tries = go.proxy.matching({ verb: 'deletecollection', resource: 'configmaps', namespace });
  return tries.slice(1).map(({ atMs }, i) => (atMs - tries[i].atMs) / 1000);
}

row('A blocked namespace is polled: a finalizer', async (scene) => {
  const { client } = scene.cluster;
  await client.create(ConfigMaps, { metadata: held(scene.namespace) });
  await client.delete(Namespaces, { name: scene.namespace });
  await eventually(() => waitsInSeconds(scene).length >= 8, { timeoutMs: 400_000 });
  // Each also holds the time of a pass over every kind.
  expect(Math.min(...waitsInSeconds(scene).slice(-4))).toBeGreaterThan(8);
  expect(Math.min(...waitsInSeconds(scene).slice(-4))).toBeLessThan(16);
});

row('A blocked namespace is polled: an error', async (scene) => {
  const { cluster, namespace, go } = scene;
  go.proxy.inject({ resource: 'configmaps', namespace }, { type: 'refuse', code: 500 });
  await cluster.client.delete(Namespaces, { name: namespace });
  await eventually(() => waitsInSeconds(scene).at(-1) >= 60, { timeoutMs: 400_000 });
  // The next doubling would give 82 s.
  expect(waitsInSeconds(scene).at(-1)).toBeLessThan(80);
});
