import { afterAll, afterEach, beforeAll, beforeEach, expect, it, jest } from '@jest/globals';
import {
  controllerOf,
  controllerReference,
  defineController,
  endOfJob,
  Events,
  inParallel,
  isReady,
  Jobs,
  Pods,
} from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { jobController } from './controller.js';
import { template } from './objects.fixture.js';
import { isTracked, TRACKING } from './pods/views.js';

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  namespace = await cluster.namespace();
  at = { namespace, name: 'work' };
});
afterEach(async () => {
  proxy.heal();
  jest.restoreAllMocks();
  await running?.stop();
  await cluster.client.delete(Jobs, at, { propagationPolicy: 'Background' });
});

async function run(options = {}) {
  running = await cluster.run([jobController], { kubeconfig: proxy.kubeconfig, ...options });
}
const create = (count, spec) =>
  cluster.client.create(Jobs, {
    metadata: at,
    spec: { completions: count, parallelism: count, template, ...spec },
  });
const pods = async () => (await cluster.client.list(Pods, { namespace })).items;
const ready = (count) => eventually(async () => (await pods()).filter(isReady).length === count);
const ended = async () =>
  (await cluster.eventually(Jobs, at, (job) => Boolean(endOfJob(job)))).status;
const exitWith = (exitCode) => cluster.nodes.behave({ exitCode }, { namespace });
const onPods = (verb) => ({ verb, resource: 'pods', namespace });
const explains = (pattern) =>
  eventually(() => expect(running.manager.explain(Jobs, at)[0].notes.join('\n')).toMatch(pattern));
const warns = (reason) =>
  eventually(async () =>
    (await cluster.client.list(Events, { namespace })).items.some((one) => one.reason === reason),
  );

it.each(['NonIndexed', 'Indexed'])(
  'miscounts nothing of a %s Job when the answers to writes are lost',
  async (completionMode) => {
    const registry = new Registry();
    await run({ registry });
    const faults = [onPods('create'), onPods('patch'), { subresource: 'status', namespace }].map(
      (match) => proxy.inject(match, { type: 'timeout', times: 2 }),
    );
    exitWith(0);
    await create(6, { completionMode, parallelism: 3 });
    expect((await ended()).succeeded).toBe(6);
    expect((await pods()).map(isTracked)).toEqual(Array(6).fill(false));
    expect(faults.map(({ hits }) => hits)).toEqual([2, 2, 2]);
    const finished = `job_controller_jobs_finished_total{completion_mode="${completionMode}",result="succeeded",reason="CompletionsReached"} 1`;
    await eventually(async () => expect(await registry.metrics()).toContain(finished));
  },
);

it('counts no pod while it cannot release it, warns, and recovers', async () => {
  await run();
  const allow = proxy.inject(onPods('patch'), { type: 'refuse', code: 403 });
  exitWith(0);
  await create(2);
  await warns('FailedRelease');
  const { status } = await cluster.eventually(
    Jobs,
    at,
    (job) => job.status.uncountedTerminatedPods.succeeded.length === 2,
  );
  expect(status.succeeded).toBeUndefined();
  allow();
  expect((await ended()).succeeded).toBe(2);
});

it('tries a refused release less and less often, also while other pods run', async () => {
  await run();
  proxy.inject(onPods('patch'), { type: 'refuse', code: 403 });
  await create(2);
  await ready(2);
  await cluster.nodes.exit((await pods())[0].metadata, 0);
  await eventually(() => running.manager.explain(Jobs, at)[0].failures >= 5);
});

it('asks for one pod at a time while pods are refused, and says why', async () => {
  await run();
  proxy.inject(onPods('create'), { type: 'refuse', code: 403 });
  await create(400);
  await explains(/It cannot create pods: /);
  await warns('FailedCreate');
  expect(proxy.matching(onPods('create')).length).toBeLessThan(30);
});

it('keeps the success of a surplus pod that its cache still shows as running', async () => {
  await run();
  await create(1);
  await cluster.eventually(Jobs, at, ({ status }) => status.ready === 1);
  const release = proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await cluster.nodes.exit((await pods())[0].metadata, 0);
  await cluster.client.patch(Jobs, at, { spec: { parallelism: 0 } });
  await eventually(() => proxy.matching(onPods('patch')).length > 0);
  release();
  expect((await ended()).succeeded).toBe(1);
});

it('releases the pods that a success makes needless before it deletes them', async () => {
  await run();
  await create(2, { completionMode: 'Indexed', successPolicy: { rules: [{ succeededCount: 1 }] } });
  await ready(2);
  const [winner, { metadata }] = await pods();
  await cluster.nodes.exit(winner.metadata, 0);
  expect((await ended()).failed).toBeUndefined();
  const writes = proxy.matching({ verb: ['patch', 'delete'], namespace, name: metadata.name });
  expect(writes.map(({ verb }) => verb)).toEqual(['patch', 'delete']);
});

it('leaves the finalizer on a pod whose Job its cache has yet to show', async () => {
  await run();
  proxy.inject({ verb: 'watch', resource: 'jobs' }, { type: 'hold' });
  const job = await create(1, { managedBy: 'example.com/other' });
  const metadata = {
    ...at,
    finalizers: [TRACKING],
    ownerReferences: [controllerReference(Jobs, job)],
  };
  await cluster.client.create(Pods, { metadata, spec: template.spec });
  await eventually(() => proxy.matching({ verb: 'get', resource: 'jobs', namespace }).length > 0);
  await consistently(async () => (await pods()).every(isTracked), { forMs: 300 });
});

it('stores a status although the Job has changed in another way', async () => {
  await run();
  const resume = proxy.inject(onPods('create'), { type: 'hold' });
  await create(1);
  await ready(1);
  proxy.inject({ verb: 'watch', resource: 'jobs' }, { type: 'hold' });
  await cluster.client.patch(Jobs, at, { metadata: { annotations: { a: 'b' } } });
  resume();
  await cluster.eventually(Jobs, at, ({ status }) => status.active === 1);
  expect(proxy.matching({ verb: 'get', resource: 'jobs', namespace })).toHaveLength(1);
});

it('reads many failed pods at once, and keeps its back-off under a new leader', async () => {
  await run();
  await create(12, { backoffLimit: 20 });
  await ready(12);
  await running.stop();
  await Promise.all((await pods()).map(({ metadata }) => cluster.nodes.exit(metadata, 1)));
  await run();
  await cluster.eventually(Jobs, at, ({ status }) => status.failed === 12);
  expect(proxy.matching(onPods('list'))).toHaveLength(1);
  await running.stop();
  await run();
  await explains(/backing off after 12 failures in a row, and gets its next pod in (9m|10m)/);
  expect(await pods()).toHaveLength(12);
});

/** Resolves to a function that names each pod which a cache has since handed to the Job controller. */
async function spyOnCaches() {
  let prototype;
  const probe = defineController({
    name: 'probe',
    for: Jobs,
    setup: ({ caches }) => (prototype = Object.getPrototypeOf(caches.primary)),
    reconcile: () => undefined,
  });
  await (await cluster.run([probe])).stop();
  const spies = ['get', 'by', 'list'].map((method) => jest.spyOn(prototype, method));
  // The simulated nodes read their own cache, and may be behind.
  const isOurs = (cache) => cache.controller === jobController.name;
  return () =>
    spies
      .flatMap(({ mock }) => mock.results.filter((_, i) => isOurs(mock.contexts[i])))
      .flatMap(({ value }) => value ?? [])
      .map(({ metadata }) => metadata.name);
}

async function addCountedPod(job, name) {
  const { labels } = job.spec.template.metadata;
  const ownerReferences = [controllerReference(Jobs, job)];
  const metadata = { namespace, name, labels, ownerReferences };
  await cluster.client.create(Pods, { metadata, spec: { ...template.spec, nodeName: 'gone' } });
  const status = { phase: 'Succeeded' };
  await cluster.client.patch(Pods, metadata, { status }, { subresource: 'status' });
}

it('reads no counted pod near the end of 100,000 completions, from its cache or the server', async () => {
  const job = await create(100_000, {
    completionMode: 'Indexed',
    parallelism: 12,
    backoffLimit: 20,
  });
  const status = { succeeded: 99_988, completedIndexes: '0-99987' };
  await cluster.client.patch(Jobs, at, { status }, { subresource: 'status' });
  await inParallel(Array(120).keys(), (i) => addCountedPod(job, `counted-${i}`));
  const namesRead = await spyOnCaches();
  await run();
  await cluster.eventually(Jobs, at, ({ status }) => status.ready === 12);
  await running.stop();
  const last = (await pods()).filter(isTracked);
  await inParallel(last.slice(1), ({ metadata }) => cluster.nodes.exit(metadata, 1));
  await run();
  await cluster.client.patch(Pods, last[0].metadata, { metadata: { labels: { extra: 'a' } } });
  await cluster.nodes.exit(last[0].metadata, 0);
  await cluster.eventually(
    Jobs,
    at,
    ({ status }) => status.failed === 11 && status.succeeded === 99_989,
  );
  expect(namesRead()).toContain(last[0].metadata.name);
  expect(namesRead().filter((name) => name.startsWith('counted'))).toEqual([]);
  // One for each failed pod, by its name.
  expect(proxy.matching(onPods('list'))).toHaveLength(11);
});

it('releases a counted pod that is relabelled, even after a refusal', async () => {
  await addCountedPod(await create(1), 'kept');
  await run();
  await ready(1);
  proxy.inject(onPods('patch'), { type: 'refuse', code: 403, times: 2 });
  const kept = { namespace, name: 'kept' };
  await cluster.client.patch(Pods, kept, { metadata: { labels: null } });
  await cluster.eventually(Pods, kept, (pod) => !controllerOf(pod));
});

it('takes the finalizer from a relabelled pod that its deletion waits for', async () => {
  await run();
  await create(1);
  await ready(1);
  await running.stop();
  const [{ metadata }] = await pods();
  await cluster.client.patch(Pods, metadata, { metadata: { labels: null } });
  await cluster.client.delete(Jobs, at, { propagationPolicy: 'Foreground' });
  await run();
  await cluster.eventually(Pods, metadata, (pod) => !isTracked(pod));
});

it("gives the name of an index's lost create to its next, although the template has changed", async () => {
  await run();
  const allow = proxy.inject(onPods('create'), { type: 'refuse', code: 504 });
  await create(1, { completionMode: 'Indexed' });
  await warns('FailedCreate');
  await cluster.client.patch(Jobs, at, { spec: { suspend: true } });
  await explains('suspended');
  // The template is open to changes only while the Job has not started.
  await cluster.client.patch(Jobs, at, { status: { startTime: null } }, { subresource: 'status' });
  allow();
  const changed = { metadata: { annotations: { a: 'b' } } };
  await cluster.client.patch(Jobs, at, { spec: { suspend: false, template: changed } });
  await ready(1);
  expect(new Set(proxy.matching(onPods('create')).map(({ name }) => name)).size).toBe(1);
});

it('plans its writes in a dry run', async () => {
  const planned = [];
  await create(2);
  await run({
    dryRun: (write) =>
      write.namespace === namespace && planned.push(`${write.verb} ${write.resource.plural}`),
  });
  await eventually(() => expect(planned).toEqual(['create pods', 'create pods', 'update jobs']));
  expect(await pods()).toEqual([]);
});
