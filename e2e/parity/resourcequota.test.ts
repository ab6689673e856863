import { expect } from '@jest/globals';
import { defineResource, Pods, ResourceQuotas, Secrets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { implementation, parity } from '../harness/parity.js';
import { CASES, makerIn, setUp } from './resourcequota.fixture.js';

const { scenario, difference } = parity({ controllers: ['resourcequota-controller'] });

const uses = (cluster, { metadata }, used, timeoutMs?) =>
  cluster.eventually(
    ResourceQuotas,
    metadata,
    ({ spec, status }) => {
      expect(status).toEqual({ hard: spec.hard, used });
    },
    { timeoutMs },
  );

for (const [name, one] of Object.entries(CASES)) {
  scenario(`a new quota counts ${name}`, async ({ cluster, namespace }) => {
    const { metadata } = await setUp(cluster, namespace, one);
    const [name] = Object.keys(one.used);
    let limit = 1e9;
    await eventually(async () => {
      // If Go's caches had the quota before the objects, it counts them only when the spec changes.
      const spec = implementation === 'go' ? { hard: { [name]: String(++limit) } } : {};
      const { status } = await cluster.client.patch(ResourceQuotas, metadata, { spec });
      expect(status.used).toEqual(one.used);
    });
  });
}

scenario('a full quota admits a pod once another has finished or gone', async (scene) => {
  const { cluster, namespace } = scene;
  const { make, pod, setStatus } = makerIn(cluster, namespace);
  const quota = await make(ResourceQuotas, 'quota', { spec: { hard: { pods: '1' } } });
  await uses(cluster, quota, { pods: '0' });
  const first = await eventually(() => pod('first'));
  await expect(pod('second')).rejects.toThrow('exceeded quota');
  await setStatus(Pods, first, { phase: 'Failed' });
  const second = await eventually(() => pod('second'));
  await cluster.client.delete(Pods, second.metadata);
  await uses(cluster, quota, { pods: '0' });
});

scenario('a status follows the spec, and drops what is no longer limited', async (scene) => {
  const { cluster, namespace } = scene;
  const quota = await makerIn(cluster, namespace).quota('quota', ['pods', 'secrets']);
  await uses(cluster, quota, { pods: '0', secrets: '0' });
  const spec = { hard: { pods: null, services: '3' } };
  await cluster.client.patch(ResourceQuotas, quota.metadata, { spec });
  await uses(cluster, quota, { secrets: '0', services: '0' });
});

difference('a kind that is defined later is counted at once', async ({ cluster, namespace }) => {
  const names = { kind: 'Widget', plural: 'widgets' };
  const Widgets = defineResource({
    group: 'example.com',
    version: 'v1',
    namespaced: true,
    ...names,
  });
  const count = `count/${Widgets.id}`;
  const { make, quota: limit } = makerIn(cluster, namespace);
  const quota = await limit('quota', [count, 'pods']);
  await uses(cluster, quota, { pods: '0' });
  const schema = { openAPIV3Schema: { type: 'object' } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  await cluster.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: Widgets.id },
    spec: { group: Widgets.group, scope: 'Namespaced', names, versions },
  });
  await uses(cluster, quota, { pods: '0', [count]: '0' }, 15_000);
  const widget = await eventually(() => make(Widgets, 'a'));
  await uses(cluster, quota, { pods: '0', [count]: '1' });
  await cluster.client.delete(Widgets, widget.metadata);
  await uses(cluster, quota, { pods: '0', [count]: '0' });
});

difference('the charge of a failed create is freed in seconds', async ({ cluster, namespace }) => {
  const { make, quota: limit } = makerIn(cluster, namespace);
  const quota = await limit('quota', ['secrets']);
  await uses(cluster, quota, { secrets: '0' });
  await eventually(() => make(Secrets, 'a'));
  await expect(make(Secrets, 'a')).rejects.toThrow('already exists');
  expect((await cluster.client.get(ResourceQuotas, quota.metadata)).status.used.secrets).toBe('2');
  await uses(cluster, quota, { secrets: '1' }, 20_000);
});
