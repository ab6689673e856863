import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import { conditionOf, Events, isTerminating, Nodes, Pods, ReplicaSets } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { replicaSetController } from './controller.js';

function replicaSet(spec = {}) {
  const labels = { app: 'web' };
  return {
    spec: {
      replicas: 3,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }] } },
      ...spec,
    },
  };
}

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  const apiserverFlags = ['--feature-gates=DeploymentReplicaSetTerminatingReplicas=true'];
  cluster = await startCluster({ nodes: 1, apiserverFlags });
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  namespace = await cluster.namespace();
  at = { namespace, name: 'web' };
});
afterEach(async () => {
  proxy.heal();
  await running?.stop();
  await cluster.client.delete(ReplicaSets, at);
});

async function run(options = {}, controller = replicaSetController) {
  running = await cluster.run([controller], { kubeconfig: proxy.kubeconfig, ...options });
}
const create = (replicas) =>
  cluster.client.create(ReplicaSets, { metadata: at, spec: replicaSet({ replicas }).spec });
const scale = (replicas) => cluster.client.patch(ReplicaSets, at, { spec: { replicas } });
const pods = async () => (await cluster.client.list(Pods, { namespace })).items;
const available = (count) =>
  cluster.eventually(ReplicaSets, at, ({ status }) => status.availableReplicas === count);
const creates = () => ({ verb: 'create', resource: 'pods', namespace });
const statusWrites = () => proxy.matching({ subresource: 'status', namespace });
const explanation = () => running.manager.explain(ReplicaSets, at)[0];

it.each(['timeout', 'cut'])('makes no extra pod after a create ends in a %s', async (type) => {
  await run();
  const fault = proxy.inject(creates(), { type, times: 3 });
  await create(3);
  await available(3);
  expect(fault.hits).toBe(3);
  expect(await pods()).toHaveLength(3);
});

it('keeps to the name of a create that may yet land when its template is edited', async () => {
  await run();
  const allow = proxy.inject(creates(), { type: 'refuse', code: 504 });
  await create(1);
  await eventually(() => allow.hits > 1);
  const template = { metadata: { annotations: { edited: 'yes' } } };
  await cluster.client.patch(ReplicaSets, at, { spec: { template } });
  await eventually(() => proxy.matching(creates()).at(-1).body.metadata.annotations?.edited);
  allow();
  await available(1);
  expect(new Set(proxy.matching(creates()).map(({ name }) => name)).size).toBe(1);
});

it('scales up past a pod that it cannot adopt, and makes none in its place', async () => {
  const { metadata, spec } = replicaSet({ replicas: 3 }).spec.template;
  await cluster.client.create(Pods, { metadata: { ...metadata, namespace, name: 'orphan' }, spec });
  const allow = proxy.inject({ verb: 'patch', resource: 'pods' }, { type: 'refuse', code: 403 });
  await run();
  await create(3);
  await available(2);
  allow();
  await available(3);
  expect(proxy.matching(creates())).toHaveLength(2);
});

it('makes no extra pod while its pod watch lags', async () => {
  await run({ catchUpMs: 300 });
  const release = proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await create(2);
  await eventually(async () => (await pods()).length === 2);
  await scale(3);
  await eventually(async () => (await pods()).length >= 3);
  await consistently(async () => expect(await pods()).toHaveLength(3));
  release();
  await available(3);
  expect(proxy.matching(creates())).toHaveLength(3);
});

it('counts pods that it has only just adopted when it relieves a crowded node', async () => {
  const { metadata, spec } = replicaSet({ replicas: 2 }).spec.template;
  // But for the crowding, the one that is alone would go, since it has restarted.
  for (const [name, nodeName, restartCount] of [
    ['one', 'b', 0],
    ['two', 'b', 0],
    ['alone', 'a', 3],
  ]) {
    await cluster.client.create(Pods, {
      metadata: { ...metadata, namespace, name },
      spec: { ...spec, nodeName },
    });
    const status = {
      containerStatuses: [{ name: spec.containers[0].name, image: 'i', restartCount }],
    };
    await cluster.client.patch(Pods, { namespace, name }, { status }, { subresource: 'status' });
  }
  await run();
  proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await create(2);
  const deletes = () => proxy.matching({ verb: 'delete', resource: 'pods', namespace });
  await eventually(() => deletes().length > 0);
  expect(deletes()[0].name).toMatch(/^(one|two)$/);
});

it('tries one pod at a time while they are refused, and never waits 30 s to try again', async () => {
  await run();
  proxy.inject(creates(), { type: 'refuse', code: 403, message: 'no room' });
  await create(100);
  let touches = 0;
  await eventually(async () => {
    await cluster.client.patch(ReplicaSets, at, {
      metadata: { labels: { touch: `${touches++}` } },
    });
    return explanation().failures > 15;
  });
  const last = await eventually(() => explanation().state === 'idle' && explanation());
  expect(last).toMatchObject({ error: 'no room' });
  expect(last.dueInMs).toBeLessThan(30_000);
  expect(proxy.matching(creates()).length).toBeLessThanOrEqual(explanation().failures + 1);
});

it('reports pods that it may not delete', async () => {
  await run();
  await create(2);
  await available(2);
  const undo = proxy.inject({ verb: 'delete', namespace }, { type: 'refuse', code: 403 });
  await scale(1);
  await cluster.eventually(
    ReplicaSets,
    at,
    (set) => conditionOf(set, 'ReplicaFailure')?.reason === 'FailedDelete',
  );
  undo();
  expect((await available(1)).status.conditions).toBeUndefined();
});

it('plans one burst of 500 for the largest number of replicas', async () => {
  const planned = [];
  await create(2 ** 31 - 1);
  await run({ dryRun: (write) => planned.push(write) });
  await eventually(() => planned.some(({ subresource }) => subresource === 'status'));
  expect(planned.filter(({ verb }) => verb === 'create')).toHaveLength(500);
});

it('ends a burst when the replicas are taken back', async () => {
  await run({ rateLimit: { qps: 10, burst: 1 } });
  await create(2 ** 31 - 1);
  await eventually(() => proxy.matching(creates()).length > 0);
  await scale(1);
  await cluster.eventually(
    ReplicaSets,
    at,
    ({ status }) => status.observedGeneration === 2 && status.replicas === 1,
  );
  expect(proxy.matching(creates()).length).toBeLessThan(200);
});

it('merges the status writes of pods that become ready one by one', async () => {
  await run();
  const startedAt = performance.now();
  await create(20);
  await available(20);
  expect(statusWrites().length).toBeLessThanOrEqual(2 + (performance.now() - startedAt) / 500);
});

it('reports pods that never become ready, and explains them', async () => {
  await run();
  cluster.nodes.hold('ready', { namespace });
  await create(2);
  await cluster.eventually(ReplicaSets, at, ({ status }) => status.replicas === 2);
  await eventually(() =>
    expect(explanation().notes).toEqual(['It wants 2 pods and has 2, of which 0 are ready.']),
  );
});

it('is not woken by a pod update that changes no count', async () => {
  await create(1);
  await run();
  await available(1);
  // Idle, and not parked: its cache has shown the last status.
  const { decidedAt } = await eventually(() => explanation().state === 'idle' && explanation());
  const [pod] = await pods();
  const annotations = { note: 'x', 'controller.kubernetes.io/pod-deletion-cost': '1' };
  await cluster.client.patch(Pods, pod.metadata, { metadata: { annotations } });
  const status = { containerStatuses: [{ ...pod.status.containerStatuses[0], restartCount: 1 }] };
  await cluster.client.patch(Pods, pod.metadata, { status }, { subresource: 'status' });
  await consistently(() => expect(explanation().decidedAt).toBe(decidedAt));
});

it('counts terminating pods behind the feature gate', async () => {
  await run({}, replicaSetController.with({ terminatingReplicas: true }));
  await create(2);
  await available(2);
  const release = cluster.nodes.hold('finish', { namespace });
  await scale(1);
  expect((await available(1)).status.terminatingReplicas).toBe(1);
  expect((await pods()).filter(isTerminating)).toHaveLength(1);
  release();
  await cluster.eventually(ReplicaSets, at, ({ status }) => status.terminatingReplicas === 0);
});

const annotate = (annotations) =>
  cluster.client.patch(ReplicaSets, at, { metadata: { annotations } });

it('replaces a pod only after its termination when asked to, and warns of another value', async () => {
  await run();
  await create(1);
  await annotate({ 'kcm-ts/pod-replacement': 'after-termination', 'kcm-ts/scale-down': '' });
  await available(1);
  await eventually(async () =>
    expect((await cluster.client.list(Events, { namespace })).items).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'InvalidAnnotation' }),
    ),
  );
  const release = cluster.nodes.hold('finish', { namespace });
  const [{ metadata }] = await pods();
  await cluster.client.delete(Pods, metadata);
  await eventually(() =>
    expect(explanation().notes).toContain(
      `kcm-ts/pod-replacement holds back 1 of the missing pods: it may have 1, terminating ones included. It waits for the pod ${metadata.name} to terminate.`,
    ),
  );
  expect(proxy.matching(creates())).toHaveLength(1);
  release();
  await eventually(() => proxy.matching(creates()).length === 2);
});

it('scales down from the most crowded zone, and looks at nodes only from then on', async () => {
  const { metadata, spec } = replicaSet().spec.template;
  // By the usual order the two that share a node would go, and leave their zone empty.
  for (const [i, nodeName] of ['a1', 'a2', 'a3', 'a4', 'b1', 'b1'].entries()) {
    const labels = { 'topology.kubernetes.io/zone': nodeName[0] };
    if (i < 5) await cluster.client.create(Nodes, { metadata: { name: nodeName, labels } });
    await cluster.client.create(Pods, {
      metadata: { ...metadata, namespace, name: `pod-${i}` },
      spec: { ...spec, nodeName },
    });
  }
  await create(6);
  await annotate({ 'kcm-ts/scale-down': 'balanced' });
  await run();
  await cluster.eventually(ReplicaSets, at, ({ status }) => status.replicas === 6);
  expect(proxy.matching({ resource: 'nodes' })).toEqual([]);
  await scale(4);
  await cluster.eventually(ReplicaSets, at, ({ status }) => status.replicas === 4);
  const gone = (await pods()).filter(isTerminating);
  expect(gone.map((pod) => pod.spec.nodeName[0])).toEqual(['a', 'a']);
});
