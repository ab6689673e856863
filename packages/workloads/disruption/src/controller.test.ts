import { afterAll, beforeAll, expect, it } from '@jest/globals';
import {
  controllerReference,
  Deployments,
  Events,
  PodDisruptionBudgets,
  Pods,
  ReplicaSets,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { disruptionController } from './index.js';

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

async function stage() {
  const { client } = cluster;
  const [namespace, proxy] = [await cluster.namespace(), await cluster.proxy()];
  const at = { namespace, name: 'web' };
  const clock = new VirtualClock();
  const pod = async (name) => {
    const spec = { nodeName: 'elsewhere', containers: [{ name: 'app', image: 'app' }] };
    await client.create(Pods, { metadata: { namespace, name }, spec });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await client.patch(Pods, { namespace, name }, { status }, { subresource: 'status' });
  };
  const status = async () => (await client.get(PodDisruptionBudgets, at)).status;
  await Promise.all(['a', 'b'].map(pod));
  await client.create(PodDisruptionBudgets, {
    metadata: at,
    spec: { selector: {}, minAvailable: 1 },
  });
  const running = await cluster.run([disruptionController], {
    kubeconfig: proxy.kubeconfig,
    clock,
    catchUpMs: 600_000,
  });
  await eventually(async () => (await status()).disruptionsAllowed === 1);
  const explanation = () => running.manager.explain(PodDisruptionBudgets, at)[0];
  const eviction = (name) => ({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  const evict = (name) =>
    client.postSubresource(Pods, { namespace, name }, 'eviction', eviction(name));
  return { at, clock, proxy, pod, status, running, explanation, evict };
}

it('gives no eviction back while a stale cache shows the pod as healthy, however long', async () => {
  const { clock, proxy, status, running, explanation, evict } = await stage();
  const release = proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await evict('a');
  await eventually(() =>
    expect(explanation().notes.join()).toContain('The eviction of a has been allowed'),
  );
  await eventually(() => running.manager.status().isIdle);
  await clock.advance(3_600_000);
  await eventually(() => explanation().state === 'parked');
  await consistently(async () => (await status()).disruptionsAllowed === 0);
  release();
  await eventually(async () => !(await status()).disruptedPods);
  expect(await status()).toMatchObject({ currentHealthy: 1, disruptionsAllowed: 0 });
  await running.stop();
});

it('gives none back while a stale cache shows the pod that another of its name has replaced', async () => {
  const { at, clock, proxy, pod, status, running, explanation, evict } = await stage();
  proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await evict('a');
  await cluster.client.delete(Pods, { ...at, name: 'a' }, { gracePeriodSeconds: 0 });
  await pod('a');
  await eventually(() => explanation().notes.join().includes('The eviction of a'));
  await eventually(() => running.manager.status().isIdle);
  await clock.advance(3_600_000);
  await eventually(() => explanation().state === 'parked');
  expect((await status()).disruptedPods).toHaveProperty('a');
  await running.stop();
});

it("counts again only the budgets that select a resized Deployment's pods", async () => {
  const { client } = cluster;
  const namespace = await cluster.namespace();
  const labels = { app: 'web' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }] } };
  const spec = { selector: { matchLabels: labels }, template };
  const metadata = (ownerReferences) => ({ namespace, name: 'web', labels, ownerReferences });
  const deployment = await client.create(Deployments, { metadata: metadata(), spec });
  const set = await client.create(ReplicaSets, {
    metadata: metadata([controllerReference(Deployments, deployment)]),
    spec,
  });
  await client.create(Pods, {
    metadata: metadata([controllerReference(ReplicaSets, set)]),
    spec: template.spec,
  });
  for (const name of ['web', 'other']) {
    await client.create(PodDisruptionBudgets, {
      metadata: { namespace, name },
      spec: { selector: { matchLabels: { app: name } }, maxUnavailable: 1 },
    });
  }
  const clock = new VirtualClock();
  const running = await cluster.run([disruptionController], { clock });
  const decidedAt = (name) =>
    running.manager.explain(PodDisruptionBudgets, { namespace, name })[0].decidedAt;
  await eventually(() => decidedAt('other') !== undefined && running.manager.status().isIdle);
  const before = decidedAt('other');
  await clock.advance(1000);
  await client.patch(Deployments, deployment.metadata, { spec: { replicas: 7 } });
  await cluster.eventually(
    PodDisruptionBudgets,
    metadata(),
    ({ status }) => status.expectedPods === 7,
  );
  await eventually(() => running.manager.status().isIdle);
  expect(decidedAt('other')).toBe(before);
  await running.stop();
});

it('keeps the eviction of a pod that the cache has yet to hear of', async () => {
  const { proxy, pod, status, running, explanation, evict } = await stage();
  proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await pod('c');
  await evict('c');
  await eventually(() => explanation().state === 'parked');
  await consistently(async () => expect((await status()).disruptedPods).toHaveProperty('c'));
  await running.stop();
});

it('warns of a pod that outlives its eviction by two minutes, and counts it again', async () => {
  const { at, clock, status, running } = await stage();
  const disruptedPods = { a: new Date().toISOString() };
  await cluster.client.patch(
    PodDisruptionBudgets,
    at,
    { status: { disruptedPods } },
    { subresource: 'status' },
  );
  await eventually(
    async () => (await status()).currentHealthy === 1 && running.manager.status().isIdle,
  );
  await clock.advance(3_600_000);
  await eventually(async () => (await status()).currentHealthy === 2);
  await eventually(async () =>
    expect((await cluster.client.list(Events, at)).items).toMatchObject([
      { reason: 'NotDeleted', involvedObject: { kind: 'Pod', name: 'a' } },
    ]),
  );
  await running.stop();
});
