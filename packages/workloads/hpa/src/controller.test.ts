import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import {
  conditionOf,
  Deployments,
  Events,
  HorizontalPodAutoscalers,
  Pods,
  ServiceAccounts,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, simulateMetrics, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { horizontalPodAutoscaler } from './index.js';

const PERIOD_MS = 15_000;
const QUEUE = {
  type: 'External',
  external: { metric: { name: 'queue' }, target: { type: 'AverageValue', averageValue: '1' } },
};
const MEMORY = {
  type: 'Resource',
  resource: { name: 'memory', target: { type: 'AverageValue', averageValue: '4Mi' } },
};

let cluster, metrics, proxy, namespace, clock, running;

beforeAll(async () => {
  cluster = await startCluster();
  metrics = await simulateMetrics(cluster);
  proxy = await cluster.proxy();
  // A dry run does not make its own account.
  const metadata = { namespace: 'kube-system', name: horizontalPodAutoscaler.serviceAccount };
  await cluster.client.create(ServiceAccounts, { metadata });
});
beforeEach(async () => {
  namespace = await cluster.namespace();
  clock = new VirtualClock();
});
afterEach(async () => {
  await running?.stop();
  await cluster.client.deleteCollection(HorizontalPodAutoscalers, namespace);
});
afterAll(() => cluster.stop());

const at = (name = 'web') => ({ namespace, name });
const size = async (name?: string) =>
  (await cluster.client.get(Deployments, at(name))).spec.replicas;
const condition = async (type: string, name?: string) =>
  conditionOf(await cluster.client.get(HorizontalPodAutoscalers, at(name)), type);
const events = async (reason: string) =>
  (await cluster.client.list(Events, { namespace })).items.filter((one) => one.reason === reason);
const askFor = (replicas: number) =>
  metrics.setExternal({ namespace, metric: 'queue' }, `${replicas}`);
const requests = (match: object) => proxy.matching({ namespace, ...match }).length;
const explanation = (name?: string) =>
  running.manager.explain(HorizontalPodAutoscalers, at(name))[0];

/** A Deployment that no controller runs, with one pod that uses 16Mi. */
async function deploy(replicas: number, name = 'web') {
  const labels = { app: name };
  const spec = { containers: [{ name: 'app', image: 'x' }] };
  const template = { metadata: { labels }, spec };
  await cluster.client.create(Deployments, {
    metadata: at(name),
    spec: { replicas, selector: { matchLabels: labels }, template },
  });
  await cluster.client.create(Pods, { metadata: { ...at(name), labels }, spec });
  await cluster.client.patch(
    Pods,
    at(name),
    { status: { phase: 'Running' } },
    { subresource: 'status' },
  );
}

function autoscale(more = {}, name = 'web', target = name) {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: target };
  return cluster.client.create(HorizontalPodAutoscalers, {
    metadata: at(name),
    spec: { scaleTargetRef, maxReplicas: 20, metrics: [QUEUE], ...more },
  });
}

const idle = () => eventually(() => running.manager.status().isIdle);

/** Begins a new term. */
async function lead(values = {}, options = {}) {
  await running?.stop();
  await metrics.refresh();
  running = await cluster.run([horizontalPodAutoscaler.with(values)], {
    kubeconfig: proxy.kubeconfig,
    clock,
    ...options,
  });
}

/** Lets time pass, and waits for the evaluations that fell due. */
async function pass(durationMs = PERIOD_MS) {
  await idle();
  clock.stall(durationMs);
  await clock.advance(0);
  await idle();
}

it('waits out a whole window from the size it finds, in each new term', async () => {
  await deploy(8);
  askFor(2);
  await autoscale();
  for (let term = 0; term < 2; term++) {
    await lead();
    await pass(285_000);
    expect(await size()).toBe(8);
    expect(await condition('AbleToScale')).toMatchObject({ reason: 'ScaleDownStabilized' });
  }
  expect(explanation().notes).toEqual(
    expect.arrayContaining([
      'The external metric queue(nil) is 2, which calls for a size of 2.',
      expect.stringContaining('A stabilization window applies'),
    ]),
  );
  await pass();
  expect(await size()).toBe(2);
});

it('forgets the history of an autoscaler that is made anew', async () => {
  await deploy(2);
  askFor(16);
  await autoscale();
  await lead();
  await idle();
  expect(await size()).toBe(4);
  askFor(4);
  await cluster.client.delete(HorizontalPodAutoscalers, at());
  await autoscale();
  await eventually(async () => (await condition('AbleToScale')) !== undefined);
  expect(await size()).toBe(4);
});

it('evaluates once a period and when the spec changes, never for a pod, and writes only news', async () => {
  await deploy(4);
  await autoscale({
    metrics: [MEMORY, { ...MEMORY, resource: { ...MEMORY.resource, name: 'cpu' } }],
  });
  await lead();
  await idle();
  const evaluations = () => requests({ verb: 'get', subresource: 'scale' });
  await cluster.client.patch(Pods, at(), { metadata: { labels: { more: 'yes' } } });
  await cluster.client.patch(HorizontalPodAutoscalers, at(), {
    metadata: { labels: { more: 'yes' } },
  });
  await consistently(() => evaluations() === 1, { forMs: 300 });
  await pass(PERIOD_MS - 1);
  expect(evaluations()).toBe(1);
  for (const durationMs of [1, PERIOD_MS, PERIOD_MS]) await pass(durationMs);
  expect(evaluations()).toBe(4);
  expect(requests({ resource: 'pods' })).toBe(4);
  expect(requests({ verb: 'update' })).toBe(1);
  await eventually(async () => (await events('ForeignPodsSelected'))[0]?.count === 1);

  await cluster.client.patch(HorizontalPodAutoscalers, at(), { spec: { maxReplicas: 3 } });
  await eventually(async () => (await size()) === 3);
});

it('evaluates everything at once in a dry run, and then rests for a whole period', async () => {
  for (const name of ['a', 'b', 'c']) {
    await deploy(4, name);
    await autoscale({ metrics: [MEMORY] }, name);
  }
  await lead({}, { dryRun: () => undefined });
  const evaluations = () => requests({ verb: 'get', subresource: 'scale' });
  await pass(PERIOD_MS - 1);
  expect(evaluations()).toBe(3);
  await pass(1);
  expect(evaluations()).toBe(6);
});

it('spreads the autoscalers that it finds over the first period', async () => {
  for (let i = 0; i < 10; i++) await autoscale({}, `a${i}`);
  await lead();
  for (const evaluated of [5, 10]) {
    await pass(PERIOD_MS / 2 - 1);
    expect(requests({ subresource: 'scale' })).toBe(evaluated);
  }
});

it.each([
  ['hangs', () => metrics.hang('external')],
  [
    'tells its clients to wait',
    () => proxy.inject({ resource: 'queue' }, { type: 'refuse', code: 429, retryAfterSeconds: 30 }),
  ],
])('holds up only the users of a metrics API that %s', async (how, breakApi) => {
  askFor(2);
  for (let i = 0; i < 6; i++) {
    await deploy(1, `stuck-${i}`);
    await autoscale({}, `stuck-${i}`);
  }
  await deploy(1);
  const release = breakApi();
  await lead({ workers: 2 });
  await clock.advance(PERIOD_MS);
  await eventually(() => release.hits >= 2);
  await autoscale({ metrics: [MEMORY] });
  // Sooner than a hung request times out.
  await eventually(async () => (await size()) === 4, { timeoutMs: 25_000 });
  expect(release.hits).toBe(2);
  release();
  if (how === 'hangs') await eventually(async () => (await size('stuck-5')) === 2);
});

it('lets neither of two overlapping autoscalers act at the start of a term', async () => {
  await deploy(2);
  askFor(2);
  for (const name of ['web', 'other']) await autoscale({}, name, 'web');
  await lead();
  await pass();
  await pass();
  askFor(4);
  const writes = requests({ verb: 'update' });
  await lead();
  await pass();
  expect(requests({ verb: 'update' })).toBe(writes);
  expect(await condition('ScalingActive')).toMatchObject({ reason: 'AmbiguousSelector' });
});

it.each([
  ['is deleted', () => cluster.client.delete(Deployments, at('other'))],
  [
    'is of a kind that is not served',
    () =>
      cluster.client.patch(HorizontalPodAutoscalers, at('other'), {
        spec: { scaleTargetRef: { kind: 'Gone' } },
      }),
  ],
])('forgets the selector of a target that %s', async (_, remove) => {
  await deploy(2);
  const { spec } = await cluster.client.get(Deployments, at());
  await cluster.client.create(Deployments, { metadata: at('other'), spec });
  askFor(2);
  for (const name of ['web', 'other']) await autoscale({}, name);
  await lead();
  await pass();
  await pass();
  expect(await condition('ScalingActive')).toMatchObject({ reason: 'AmbiguousSelector' });
  await remove();
  await pass();
  await eventually(async () => (await condition('AbleToScale', 'other')).status === 'False');
  await pass();
  expect(await condition('ScalingActive')).toMatchObject({ reason: 'ValidMetricFound' });
});

it('refuses a cluster-scoped target without asking for its scale', async () => {
  await autoscale({
    scaleTargetRef: { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', name: 'a' },
  });
  await lead();
  await pass();
  expect(await condition('AbleToScale')).toMatchObject({
    reason: 'FailedGetScale',
    message: expect.stringContaining('storageclasses.storage.k8s.io are not in a namespace'),
  });
  expect(proxy.matching({ resource: 'storageclasses' })).toEqual([]);
});

it.each([
  [
    'tries again when only its status changed',
    { status: { replicas: 1 } },
    'status',
    4,
    'SucceededRescale',
  ],
  [
    'leaves a size that someone has just chosen',
    { spec: { replicas: 0 } },
    undefined,
    0,
    'FailedUpdateScale',
  ],
])('after a conflict on the target it %s', async (_, patch, subresource, replicas, reason) => {
  await deploy(2);
  askFor(4);
  await autoscale();
  const release = proxy.inject(
    { verb: 'update', subresource: 'scale' },
    { type: 'stall', times: 1 },
  );
  await lead();
  await eventually(() => release.hits === 1);
  await cluster.client.patch(Deployments, at(), patch, { subresource });
  release();
  await idle();
  expect(await size()).toBe(replicas);
  expect(await condition('AbleToScale')).toMatchObject({ reason });
});

it.each([
  ['the answer to its resize was lost', 'scale', { type: 'timeout' }, 'FailedRescale'],
  ['its status was refused', 'status', { type: 'refuse', code: 422 }, 'FailedUpdateStatus'],
])(
  'keeps to its policy, and reports the time of scaling, when %s',
  async (_, subresource, fault, reason) => {
    await deploy(2);
    askFor(20);
    await autoscale({
      behavior: { scaleUp: { policies: [{ type: 'Pods', value: 1, periodSeconds: 60 }] } },
    });
    proxy.inject({ verb: 'update', subresource }, { ...fault, times: 1 });
    await lead();
    await pass();
    const { status } = await cluster.client.get(HorizontalPodAutoscalers, at());
    expect(status).toMatchObject({ desiredReplicas: 3, lastScaleTime: expect.any(String) });
    await eventually(async () => (await events(reason)).length > 0);
    await pass(60_000);
    expect(await size()).toBe(4);
  },
);

it("keeps a metric's name one segment of its URL, and says why it is stuck", async () => {
  await deploy(2);
  const metric = { name: 'a?b#c d' };
  metrics.setExternal({ namespace, metric: metric.name }, '1');
  await autoscale({ metrics: [{ ...QUEUE, external: { ...QUEUE.external, metric } }, MEMORY] });
  const mend = metrics.fail('resource');
  await lead({ downscaleStabilizationMs: 0 });
  await idle();
  mend();
  expect(explanation().notes.slice(-3)).toEqual([
    'The external metric a?b#c d(nil) is 1, which calls for a size of 1.',
    expect.stringMatching(/^A metric cannot be read: .*a simulated failure\.$/),
    'It stays at 2: nothing is scaled down while a metric cannot be read.',
  ]);
});

it("counts evaluations and metrics under Go's names", async () => {
  await deploy(2);
  await autoscale({ metrics: [QUEUE, MEMORY] });
  const registry = new Registry();
  await lead({}, { registry });
  await idle();
  const text = (await registry.metrics()).replaceAll('horizontal_pod_autoscaler_controller_', '');
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'reconciliations_total{action="scale_up",error="internal"} 1',
      'reconciliation_duration_seconds_count{action="scale_up",error="internal"} 1',
      'metric_computation_total{action="none",error="internal",metric_type="External"} 1',
      'metric_computation_duration_seconds_count{action="scale_up",error="none",metric_type="Resource"} 1',
      'workqueue_adds_total{name="horizontalpodautoscaler"} 1',
    ]),
  );
});

it('reports what it would do at once in a dry run', async () => {
  await deploy(2);
  askFor(3);
  for (const name of ['a', 'b', 'web']) await autoscale({}, name);
  const planned = [];
  await lead({}, { dryRun: ({ name, subresource }) => planned.push(`${name}/${subresource}`) });
  await idle();
  expect(planned.sort()).toEqual(['a/status', 'b/status', 'web/scale', 'web/status']);
  expect(await size()).toBe(2);
});

it('finds a target whose kind is written in lower case', async () => {
  await deploy(2);
  askFor(4);
  await autoscale({ scaleTargetRef: { apiVersion: 'apps/v1', kind: 'deployment', name: 'web' } });
  await lead();
  await eventually(async () => (await size()) === 4);
});
