import { afterAll, afterEach, beforeAll, beforeEach, expect, it, jest } from '@jest/globals';
import { ControllerRevisions, DaemonSets, isTerminating, Nodes, Pods } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { daemonSetController } from './controller.js';
import { NodePlans } from './node-plans.js';
import { daemonSet } from './objects.fixture.js';
import { nodeOf } from './pods.js';

const NODES = 6;

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster({ nodes: NODES });
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  namespace = await cluster.namespace();
  at = { namespace, name: 'web' };
});
afterEach(async () => {
  jest.restoreAllMocks();
  proxy.heal();
  await running?.stop();
  await cluster.client.delete(DaemonSets, at);
});

async function run(options = {}) {
  running = await cluster.run([daemonSetController], { kubeconfig: proxy.kubeconfig, ...options });
}
const create = (spec) =>
  cluster.client.create(DaemonSets, { metadata: at, spec: daemonSet(spec).spec });
const update = () =>
  cluster.client.patch(DaemonSets, at, {
    spec: { template: { spec: { containers: [{ name: 'app', image: 'app:2' }] } } },
  });
const pods = async () => (await cluster.client.list(Pods, { namespace })).items;
const available = (count = NODES) =>
  cluster.eventually(DaemonSets, at, ({ status }) => status.numberAvailable === count);
const writes = (verb) => ({ verb, resource: 'pods', namespace });
const explains = (text) =>
  eventually(() =>
    expect(running.manager.explain(DaemonSets, at)[0].notes.join(' ')).toMatch(text),
  );

it('gives each node one pod when creates time out', async () => {
  await run();
  const lost = proxy.inject(writes('create'), { type: 'timeout', times: 4 });
  await create();
  await available();
  expect(lost.hits).toBe(4);
  expect((await pods()).map(nodeOf).sort()).toEqual(cluster.nodes.names);
  expect(proxy.matching(writes('delete'))).toEqual([]);
});

it('stays within maxUnavailable while its pod watch lags, and says what it waits for', async () => {
  await run({ catchUpMs: 300 });
  await create();
  await available();
  cluster.nodes.hold('finish', { namespace });
  proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
  await update();
  await explains(
    /5 nodes wait to be updated: maxUnavailable allows 1 .* Node node-\d: its last pod has yet to go/,
  );
  await consistently(async () => expect((await pods()).filter(isTerminating)).toHaveLength(1));
});

it('stays with the same node while the outcome of its deletion is unknown', async () => {
  await run();
  await create();
  await available();
  const fault = proxy.inject(writes('delete'), { type: 'refuse', code: 500 });
  await update();
  await eventually(() => fault.hits > 2);
  expect(new Set(proxy.matching(writes('delete')).map(({ name }) => name)).size).toBe(1);
});

it('clears and updates the other nodes while the deletion of one pod keeps failing', async () => {
  await run();
  await create();
  await available();
  const { name } = (await pods()).find((pod) => nodeOf(pod) === 'node-1').metadata;
  proxy.inject({ ...writes('delete'), name }, { type: 'refuse', code: 500 });
  const matchFields = ['node-1', 'node-2', 'node-3', 'node-4'].map((node) => ({
    key: 'metadata.name',
    operator: 'NotIn',
    values: [node],
  }));
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] },
  };
  await cluster.client.patch(DaemonSets, at, {
    spec: { template: { spec: { affinity: { nodeAffinity } } } },
  });
  await cluster.eventually(DaemonSets, at, ({ status }) =>
    expect(status).toMatchObject({ numberMisscheduled: 1, updatedNumberScheduled: 2 }),
  );
});

it('serves the other nodes while one is refused its pod', async () => {
  const name = `no-${namespace}`;
  const pin =
    'object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0].values[0]';
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
  ];
  const policy = (kind, spec) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name },
    spec,
  });
  await cluster.apply([
    policy('ValidatingAdmissionPolicy', {
      matchConstraints: {
        resourceRules,
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      },
      validations: [
        { expression: `has(object.spec.affinity) && !(${pin} in ['node-1', 'node-2'])` },
      ],
    }),
    policy('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
  ]);
  await eventually(() =>
    expect(
      cluster.kubectl('run', 'probe', '--image=app', '--dry-run=server', '-n', namespace),
    ).rejects.toThrow(name),
  );
  await run();
  await create();
  await available(NODES - 2);
  await explains(/Node node-1: it has no pod/);
});

it('plans anew only for the node that has changed', async () => {
  await run();
  await create();
  await available();
  const planned = jest.spyOn(NodePlans.prototype, 'set');
  await cluster.client.patch(
    Nodes,
    { name: 'node-1' },
    { metadata: { labels: { irrelevant: 'yes' } } },
  );
  await cluster.client.patch(
    Nodes,
    { name: 'node-2' },
    { spec: { taints: [{ key: 'a', effect: 'NoExecute' }] } },
  );
  await available(NODES - 1);
  const pod = (await pods()).find((one) => nodeOf(one) === 'node-3');
  await cluster.client.patch(
    Pods,
    pod.metadata,
    { status: { conditions: [] } },
    { subresource: 'status' },
  );
  await available(NODES - 2);
  await cluster.client.patch(Nodes, { name: 'node-2' }, { spec: { taints: null } });
  expect(new Set(planned.mock.calls.map(([node]) => node))).toEqual(new Set(['node-2', 'node-3']));
});

it('counts a collision when the name of its revision is taken, and restarts no pod for it', async () => {
  await run();
  await create();
  await available();
  await running.stop();
  const [{ metadata }] = (await cluster.client.list(ControllerRevisions, { namespace })).items;
  await cluster.client.delete(ControllerRevisions, metadata);
  await cluster.client.create(ControllerRevisions, {
    metadata: { namespace, name: metadata.name },
    revision: 1,
    data: {},
  });
  await run();
  const { status } = await cluster.eventually(
    DaemonSets,
    at,
    (set) => set.status.collisionCount === 1,
  );
  expect(status.updatedNumberScheduled).toBe(NODES);
  expect(proxy.matching(writes('delete'))).toEqual([]);
});

it('plans in a dry run to adopt a pod, and to make only the others', async () => {
  const { metadata, spec } = daemonSet().spec.template;
  await cluster.client.create(Pods, {
    metadata: { ...metadata, namespace, name: 'early' },
    spec: { ...spec, nodeName: 'node-1' },
  });
  await create({ updateStrategy: { type: 'OnDelete' } });
  const planned = [];
  await run({ dryRun: (write) => planned.push(write) });
  await eventually(() => planned.some(({ subresource }) => subresource === 'status'));
  const ofPods = planned.filter(({ resource }) => resource.kind === 'Pod');
  expect(
    new Set(
      ofPods.map(({ verb, name, body }) => (verb === 'create' ? nodeOf(body) : `${verb} ${name}`)),
    ),
  ).toEqual(new Set(['patch early', ...cluster.nodes.names.slice(1)]));
  expect(await pods()).toHaveLength(1);
});
