import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import {
  conditionOf,
  Deployments,
  Events,
  isFinished,
  isTerminating,
  Namespaces,
  Pods,
  ReplicaSets,
} from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { replicaSetController } from '@kcm/replicaset';
import { MAX_INT32 } from './bounds.js';
import { deploymentController } from './controller.js';
import { deployment, template } from './objects.fixture.js';

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 2 });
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
  await cluster.client.delete(Deployments, at);
  await cluster.client.deleteCollection(ReplicaSets, namespace);
});

async function run(options = {}, controllers = [deploymentController, replicaSetController]) {
  await running?.stop();
  running = await cluster.run(controllers, { kubeconfig: proxy.kubeconfig, ...options });
}
const deploy = (spec) =>
  cluster.client.create(Deployments, {
    metadata: at,
    spec: deployment({ replicas: 1, ...spec }).spec,
  });
const change = (spec) => cluster.client.patch(Deployments, at, { spec });
const list = async (resource) => (await cluster.client.list(resource, { namespace })).items;
const explanation = () => running.manager.explain(Deployments, at)[0];
const complete = () =>
  cluster.eventually(Deployments, at, (stored) => {
    const { replicas } = stored.spec;
    expect(stored.status).toMatchObject({
      observedGeneration: stored.metadata.generation,
      replicas,
      updatedReplicas: replicas,
      availableReplicas: replicas,
    });
    expect(conditionOf(stored, 'Progressing').reason).toBe('NewReplicaSetAvailable');
  });

/** Has a webhook give the template of a ReplicaSet in this namespace a new annotation at each write. */
async function editTemplates(operations) {
  let calls = 0;
  const server = createServer(cluster.tls, (incoming, reply) => {
    void json(incoming).then(({ request: { uid }, ...review }) => {
      const edit = {
        op: 'add',
        path: '/spec/template/metadata/annotations',
        value: { injected: `secret-${calls++}` },
      };
      const response = {
        uid,
        allowed: true,
        patchType: 'JSONPatch',
        patch: btoa(JSON.stringify([edit])),
      };
      reply
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ ...review, response }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.defer(() => server.close().closeAllConnections());
  const webhook = {
    name: 'edit.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: {
      url: `https://127.0.0.1:${server.address().port}/`,
      caBundle: btoa(cluster.tls.ca),
    },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], resources: ['replicasets'], operations }],
  };
  await cluster.apply([
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: namespace },
      webhooks: [webhook],
    },
  ]);
  const { selector, template } = deployment().spec;
  const path = `/apis/apps/v1/namespaces/${namespace}/replicasets`;
  const body = { metadata: { name: 'probe' }, spec: { selector, template } };
  await eventually(async () => {
    await cluster.client.request({ method: 'POST', path, query: { dryRun: 'All' }, body });
    return calls > 0;
  });
}

it('makes one ReplicaSet per template when admission edits them, and names the field', async () => {
  await editTemplates(['CREATE', 'UPDATE']);
  await run();
  await deploy();
  await complete();
  await run();
  await change({ replicas: 2 });
  await complete();
  expect(await list(ReplicaSets)).toHaveLength(1);
  await change({ template: template('next') });
  await complete();
  expect(await list(ReplicaSets)).toHaveLength(2);
  const { message } = await eventually(
    async () =>
      (await list(Events)).find(({ reason }) => reason === 'ReplicaSetTemplateMutated') ?? false,
  );
  expect(message).toContain('spec.template.metadata.annotations');
  expect(message).not.toContain('secret');
});

it('makes one edited ReplicaSet even if the answer to its create is lost', async () => {
  await editTemplates(['CREATE']);
  await run();
  const lost = proxy.inject(
    { verb: 'create', resource: 'replicasets', namespace },
    { type: 'timeout', times: 1 },
  );
  await deploy();
  await complete();
  expect(lost.hits).toBe(1);
  expect(await list(ReplicaSets)).toHaveLength(1);
});

it('makes one edited ReplicaSet even if the manager stops before it has marked it', async () => {
  await editTemplates(['CREATE']);
  await run();
  const refused = proxy.inject(
    { verb: 'patch', resource: 'replicasets', namespace },
    { type: 'refuse', code: 403 },
  );
  await deploy();
  await eventually(() => refused.hits > 0);
  await running.stop();
  refused();
  await run();
  expect((await complete()).status.collisionCount).toBeUndefined();
  expect(await list(ReplicaSets)).toHaveLength(1);
});

it('counts no collision with a ReplicaSet that has been orphaned since the cache saw it', async () => {
  await run();
  await deploy();
  await complete();
  const [{ metadata }] = await list(ReplicaSets);
  proxy.inject({ verb: 'watch', resource: 'replicasets' }, { type: 'hold' });
  await cluster.client.delete(Deployments, at);
  await cluster.client.patch(ReplicaSets, metadata, { metadata: { ownerReferences: null } });
  await deploy();
  await eventually(() => expect(explanation().error).toContain('the cache has yet to show it'));
  proxy.heal();
  expect((await complete()).status.collisionCount).toBeUndefined();
  expect(await list(ReplicaSets)).toHaveLength(1);
});

it('keeps its ReplicaSet when admission begins to edit it later', async () => {
  await run();
  await deploy();
  await complete();
  await editTemplates(['CREATE', 'UPDATE']);
  await change({ replicas: 2 });
  await complete();
  expect(await list(ReplicaSets)).toHaveLength(1);
});

it('rolls out within the surge, without repeating a status, and then has nothing to write', async () => {
  await run();
  await deploy({ replicas: 12 });
  await complete();
  await change({ template: template('next') });
  await complete();
  const stored = (resource, subresource) =>
    proxy
      .matching({ namespace, resource, subresource, verb: ['create', 'update'] })
      .filter(({ code }) => code < 300);
  const sizes = new Map();
  for (const { body } of stored('replicasets', '')) {
    sizes.set(body.metadata.name, body.spec.replicas);
    expect([...sizes.values()].reduce((a, b) => a + b)).toBeLessThanOrEqual(15);
  }
  expect([...sizes.values()]).toEqual([0, 12]);
  const statuses = stored('deployments', 'status').map(({ body }) => body.status);
  statuses.slice(1).forEach((status, i) => expect(status).not.toEqual(statuses[i]));

  const planned = [];
  await run({ dryRun: (write) => planned.push(write) });
  await eventually(() =>
    expect(explanation().notes).toEqual(['Its 12 pods are up to date and available.']),
  );
  await consistently(() => expect(planned).toEqual([]), { forMs: 700 });
});

it('merges the status writes of a rollout under way', async () => {
  await run({}, [deploymentController]);
  await deploy({ replicas: 100 });
  await cluster.eventually(Deployments, at, ({ status }) => status.observedGeneration === 1);
  const [{ metadata }] = await list(ReplicaSets);
  const startedAt = performance.now();
  for (let replicas = 1; replicas <= 30; replicas++) {
    await cluster.client.patch(
      ReplicaSets,
      metadata,
      { status: { replicas } },
      { subresource: 'status' },
    );
  }
  await cluster.eventually(Deployments, at, ({ status }) => status.replicas === 30);
  const writes = proxy.matching({ namespace, resource: 'deployments' });
  expect(writes.length).toBeLessThanOrEqual(2 + (performance.now() - startedAt) / 500);
});

it('explains a stuck rollout, and is not woken by its pods', async () => {
  await run();
  await deploy({ replicas: 4 });
  await complete();
  cluster.nodes.hold('ready', { namespace });
  await change({ template: template('next') });
  await cluster.eventually(Deployments, at, ({ status }) =>
    expect(status).toMatchObject({ replicas: 5, updatedReplicas: 2, availableReplicas: 3 }),
  );
  // Idle, and not parked: its cache has shown the last status.
  const { decidedAt, notes } = await eventually(
    () => explanation().state === 'idle' && explanation(),
  );
  expect(notes).toEqual([
    expect.stringMatching(
      /0 of 2 are available. maxSurge allows 5 pods in all, and maxUnavailable keeps 3/,
    ),
  ]);
  const [pod] = await list(Pods);
  await cluster.client.patch(Pods, pod.metadata, { metadata: { labels: { extra: 'x' } } });
  await consistently(() => expect(explanation().decidedAt).toBe(decidedAt), { forMs: 500 });
});

it('rolls the largest number of replicas with counts that the API takes', async () => {
  await run({}, [deploymentController]);
  await deploy({ replicas: MAX_INT32, surge: '100%', unavailable: 0 });
  await cluster.eventually(Deployments, at, ({ status }) => status.observedGeneration === 1);
  await change({ template: template('next') });
  const { status } = await cluster.eventually(
    Deployments,
    at,
    (stored) => stored.status.observedGeneration === 2,
  );
  expect(status.unavailableReplicas).toBe(MAX_INT32);
  expect((await list(ReplicaSets)).map(({ spec }) => spec.replicas)).toEqual([
    MAX_INT32,
    MAX_INT32,
  ]);
});

it('carries integers beyond 2^53 through to the pods', async () => {
  const seconds = 2n ** 60n + 1n;
  const tolerations = [
    { key: 'a', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: seconds },
  ];
  await run();
  await deploy({
    template: { ...template('new'), spec: { ...template('new').spec, tolerations } },
  });
  await change({ replicas: 2 });
  await complete();
  expect(
    (await list(Pods)).map(({ spec }) => String(spec.tolerations[0].tolerationSeconds)),
  ).toEqual([`${seconds}`, `${seconds}`]);
});

it('says nothing when a terminating namespace refuses its ReplicaSet', async () => {
  await deploy();
  await cluster.client.delete(Namespaces, { name: namespace });
  await run();
  await eventually(() =>
    expect(explanation().notes).toContainEqual(
      expect.stringContaining('namespace is being deleted'),
    ),
  );
  expect(explanation()).toMatchObject({ failures: 0 });
  expect(proxy.matching({ namespace, resource: ['events', 'deployments'] })).toEqual([]);
});

it('times out when its ReplicaSets may not be scaled', async () => {
  await run();
  await deploy();
  await complete();
  proxy.inject(
    { verb: 'update', resource: 'replicasets', subresource: '' },
    { type: 'refuse', code: 403 },
  );
  await change({ template: template('next'), progressDeadlineSeconds: 1 });
  await cluster.eventually(
    Deployments,
    at,
    (stored) => conditionOf(stored, 'Progressing').reason === 'ProgressDeadlineExceeded',
  );
});

const annotate = (annotations) =>
  cluster.client.patch(Deployments, at, { metadata: { annotations } });
const livePods = async () => (await list(Pods)).filter((pod) => !isFinished(pod));

it('counts terminating pods across ReplicaSets from the moment that it is asked to, until it is not', async () => {
  await run();
  await deploy({ replicas: 2, surge: 1, unavailable: 0, revisionHistoryLimit: 0 });
  await complete();
  const finish = cluster.nodes.hold('finish', { namespace });
  const start = cluster.nodes.hold('ready', { namespace });
  await change({ template: template('next') });
  await eventually(async () => (await livePods()).length === 3);
  await annotate({ 'kcm-ts/pod-replacement': 'after-termination' });
  const annotated = async () =>
    (await list(ReplicaSets)).filter((set) => set.metadata.annotations['kcm-ts/pod-replacement']);
  await eventually(async () => (await annotated()).length === 2);
  start();
  const leaving = await eventually(async () => (await livePods()).find(isTerminating) ?? false);
  await eventually(() =>
    expect(explanation().notes).toContainEqual(
      expect.stringContaining(`still terminating, such as ${leaving.metadata.name}`),
    ),
  );
  await consistently(async () => expect(await livePods()).toHaveLength(3), { forMs: 1000 });

  // Only the end of that pod wakes the new ReplicaSet. The other old one then stays terminating.
  await cluster.client.delete(Pods, leaving.metadata, { gracePeriodSeconds: 0 });
  await complete();
  await consistently(async () => expect(await list(ReplicaSets)).toHaveLength(2));
  await change({ template: template('last') });
  await eventually(async () => (await annotated()).length === 3);
  await consistently(async () => expect(await livePods()).toHaveLength(3), { forMs: 1000 });

  await annotate({ 'kcm-ts/pod-replacement': null });
  await complete();
  expect(await annotated()).toEqual([]);
  expect(await livePods()).toHaveLength(5);
  finish();
});

it('warns once of a choice that it does not understand, and takes the last one back', async () => {
  await run();
  await deploy();
  const choices = async () =>
    (await list(ReplicaSets)).map(({ metadata }) => metadata.annotations['kcm-ts/scale-down']);
  await annotate({ 'kcm-ts/scale-down': 'balanced' });
  await eventually(async () => expect(await choices()).toEqual(['balanced']));
  await annotate({ 'kcm-ts/scale-down': 'Balanced' });
  await change({ replicas: 2 });
  await complete();
  expect(await choices()).toEqual([undefined]);
  const message =
    'The annotation kcm-ts/scale-down is ignored: its value is "Balanced", and only "balanced" is understood.';
  await eventually(async () =>
    expect((await list(Events)).filter(({ type }) => type === 'Warning')).toMatchObject([
      { reason: 'InvalidAnnotation', message, count: 1, involvedObject: { kind: 'Deployment' } },
    ]),
  );
  expect(explanation().notes).toContain(message);
});
