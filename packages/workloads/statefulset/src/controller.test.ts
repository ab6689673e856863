import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import {
  controllerOf,
  controllerReference,
  ControllerRevisions,
  Events,
  isTerminating,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { statefulSetController } from './controller.js';
import { statefulSet } from './objects.fixture.js';

const volumeClaimTemplates = [
  {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  },
];

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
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
  await cluster.client.delete(StatefulSets, at);
});

async function run(options = {}, controller = statefulSetController) {
  running = await cluster.run([controller], {
    kubeconfig: proxy.kubeconfig,
    ...options,
  });
}
const create = (spec) =>
  cluster.client.create(StatefulSets, { metadata: at, spec: statefulSet(spec).spec });
const change = (spec) => cluster.client.patch(StatefulSets, at, { spec });
const setStatus = (status) =>
  cluster.client.patch(StatefulSets, at, { status }, { subresource: 'status' });
const setImage = (image) =>
  change({ template: { spec: { containers: [{ name: 'app', image }] } } });
const list = async (resource) => (await cluster.client.list(resource, { namespace })).items;
const available = (count) =>
  cluster.eventually(
    StatefulSets,
    at,
    ({ metadata, status }) =>
      status.availableReplicas === count && status.observedGeneration === metadata.generation,
  );
const pods = (verb) => ({ verb, resource: 'pods', namespace });
const explains = (text) =>
  eventually(() =>
    expect(running.manager.explain(StatefulSets, at)[0].notes.join(' ')).toContain(text),
  );

it('makes each pod, claim and revision once when answers are lost', async () => {
  await run();
  const faults = ['pods', 'persistentvolumeclaims', 'controllerrevisions'].map((resource) =>
    proxy.inject({ verb: 'create', resource, namespace }, { type: 'timeout', times: 1 }),
  );
  await create({ volumeClaimTemplates, replicas: 2 });
  expect((await available(2)).status.collisionCount).toBe(0);
  expect(faults.map(({ hits }) => hits)).toEqual([1, 1, 1]);
  expect(proxy.matching(pods('create'))).toHaveLength(2);
  expect(await list(ControllerRevisions)).toHaveLength(1);
});

it('spends one request on each try while pods are refused', async () => {
  await run();
  const fault = proxy.inject(pods('create'), { type: 'refuse', code: 403 });
  await create({ replicas: 400, podManagementPolicy: 'Parallel' });
  await eventually(() => fault.hits > 3);
  const { failures } = running.manager.explain(StatefulSets, at)[0];
  expect(fault.hits).toBeLessThanOrEqual(failures + 1);
});

it('keeps a pod that starts between the read and the deletion', async () => {
  await run();
  const release = cluster.nodes.hold('start', { namespace });
  cluster.nodes.hold('ready', { namespace });
  await create({ replicas: 1 });
  const name = { namespace, name: 'web-0' };
  const { uid } = (await cluster.eventually(Pods, name, ({ spec }) => !!spec.nodeName)).metadata;
  const stall = proxy.inject(pods('delete'), { type: 'stall' });
  await setImage('app:2');
  await eventually(() => stall.hits === 1);
  release();
  await cluster.eventually(Pods, name, ({ status }) => status.phase === 'Running');
  stall();
  await explains('web-0 is outdated, but it has run');
  const pod = await cluster.client.get(Pods, name);
  expect([pod.metadata.uid, isTerminating(pod)]).toEqual([uid, false]);
});

it('gives a pod that it has remade as it was five minutes to start, and then updates it', async () => {
  const clock = new VirtualClock();
  await run({ clock });
  await create({ updateStrategy: { type: 'RollingUpdate' } });
  await available(3);
  const [first, last] = ['web-0', 'web-2'].map((name) => ({ namespace, name }));
  const isUpdated = ({ spec }) => spec.containers[0].image === 'app:2';
  cluster.nodes.hold('start', { namespace });
  await setImage('app:2');
  await cluster.eventually(Pods, last, isUpdated);
  await cluster.client.delete(Pods, first);
  await explains('web-0 was remade as it was');
  expect(isUpdated(await cluster.client.get(Pods, first))).toBe(false);
  await clock.advance(300_000);
  await cluster.eventually(Pods, first, isUpdated);
});

it('does not take back a claim that the collector has orphaned, while its cache of sets lags', async () => {
  await run();
  await create({
    replicas: 1,
    volumeClaimTemplates,
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
  });
  await available(1);
  proxy.inject({ verb: 'watch', resource: 'statefulsets' }, { type: 'hold' });
  await cluster.client.delete(StatefulSets, at, { propagationPolicy: 'Orphan' });
  const claim = { namespace, name: 'data-web-0' };
  await cluster.client.patch(PersistentVolumeClaims, claim, {
    metadata: { ownerReferences: null },
  });
  await eventually(() =>
    expect(running.manager.explain(StatefulSets, at)[0].error).toContain('keep their owners'),
  );
  expect(controllerOf(await cluster.client.get(PersistentVolumeClaims, claim))).toBeUndefined();
});

it('deletes no pod until its claim has the right owner', async () => {
  await run();
  await create({
    replicas: 1,
    volumeClaimTemplates,
    persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
  });
  await available(1);
  const fault = proxy.inject(
    { verb: 'update', resource: 'persistentvolumeclaims' },
    { type: 'refuse', code: 403 },
  );
  await change({ replicas: 0 });
  await eventually(async () =>
    (await list(Events)).some(({ reason }) => reason === 'FailedUpdate'),
  );
  expect(proxy.matching(pods('delete'))).toEqual([]);
  fault();
  await available(0);
  expect(controllerOf((await list(PersistentVolumeClaims))[0]).name).toBe('web-0');
});

it('gives no pod a claim that is about to be collected', async () => {
  const earlier = controllerReference(StatefulSets, { metadata: { name: 'web', uid: 'earlier' } });
  const metadata = { namespace, name: 'data-web-0', ownerReferences: [earlier] };
  await cluster.client.create(PersistentVolumeClaims, { ...volumeClaimTemplates[0], metadata });
  await run();
  await create({ replicas: 1, volumeClaimTemplates });
  await explains('web-0 waits for its claim data-web-0 to be deleted');
  expect(await list(Pods)).toEqual([]);
  await cluster.client.delete(PersistentVolumeClaims, metadata);
  await available(1);
});

it('takes a revision that Kubernetes 1.33 wrote for its own, also after a rollback', async () => {
  const { spec, metadata } = await create({ replicas: 1 });
  const template = {
    $patch: 'replace',
    metadata: { creationTimestamp: null, ...spec.template.metadata },
    spec: spec.template.spec,
  };
  const sorted = (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  const revision = (name, number, data) =>
    cluster.client.create(ControllerRevisions, {
      metadata: { namespace, name, labels: { app: 'web' } },
      revision: number,
      data,
    });
  await revision('web-old', 1, JSON.parse(JSON.stringify({ spec: { template } }, sorted)));
  await revision('web-nonsense', 2, { spec: 7 });
  await run();
  expect((await available(1)).status.updateRevision).toBe('web-old');
  expect(
    (await list(ControllerRevisions)).map((one) => [one.revision, controllerOf(one).uid]),
  ).toEqual([
    [2, metadata.uid],
    [3, metadata.uid],
  ]);
});

/** Settles a set, and leaves its revision as an apiserver without this field's default would have had it. */
async function predate(field) {
  const { template } = statefulSet().spec;
  await create({
    replicas: 1,
    template: { ...template, spec: { ...template.spec, enableServiceLinks: true } },
  });
  await run();
  await available(1);
  await running.stop();
  const [{ metadata, data }] = await list(ControllerRevisions);
  await cluster.client.delete(ControllerRevisions, metadata);
  data.spec.template.spec[field] = undefined;
  const { labels, ownerReferences } = metadata;
  const name = 'web-earlier';
  await cluster.client.create(ControllerRevisions, {
    metadata: { namespace, name, labels, ownerReferences },
    revision: 1,
    data,
  });
  await cluster.client.patch(
    Pods,
    { namespace, name: 'web-0' },
    { metadata: { labels: { 'controller-revision-hash': name } } },
  );
  await setStatus({ currentRevision: name, updateRevision: name });
  return name;
}

it('restarts no pod for a default of a later Kubernetes, even once the set is scaled', async () => {
  const name = await predate('enableServiceLinks');
  await run();
  await explains('It wants 1 pod and');
  await running.stop();
  await change({ replicas: 2 });
  await run();
  expect((await available(2)).status).toMatchObject({ updateRevision: name, updatedReplicas: 2 });
  expect(proxy.matching(pods('delete'))).toEqual([]);

  await change({ template: { spec: { shareProcessNamespace: true } } });
  await cluster.eventually(StatefulSets, at, ({ status }) => status.updateRevision !== name);
});

it('takes a new default for an edit without StatefulSetSemanticRevisionComparison', async () => {
  const name = await predate('dnsPolicy');
  await run({}, statefulSetController.with({ allowsForDefaults: false }));
  await cluster.eventually(StatefulSets, at, ({ status }) => status.updateRevision !== name);
});

it('warns of a current revision that holds no template, and makes pods from its own', async () => {
  await create({ replicas: 1, updateStrategy: { rollingUpdate: { partition: 1 } } });
  await cluster.client.create(ControllerRevisions, {
    metadata: { namespace, name: 'web-nonsense', labels: { app: 'web' } },
    revision: 1,
    data: { spec: 7 },
  });
  await setStatus({ replicas: 0, currentRevision: 'web-nonsense' });
  await run();
  const { status } = await available(1);
  expect(status.currentRevision).toBe(status.updateRevision);
  await eventually(async () =>
    expect(await list(Events)).toContainEqual(
      expect.objectContaining({
        type: 'Warning',
        reason: 'InvalidRevision',
        message: expect.stringContaining('web-nonsense'),
      }),
    ),
  );
});

it("releases a pod that has none of the set's names", async () => {
  const set = await create({ replicas: 1 });
  const { metadata, spec } = set.spec.template;
  const name = { namespace, name: 'web-01' };
  const ownerReferences = [controllerReference(StatefulSets, set)];
  await cluster.client.create(Pods, { metadata: { ...metadata, ...name, ownerReferences }, spec });
  await run();
  await cluster.eventually(Pods, name, (pod) => !controllerOf(pod));
  expect((await available(1)).status.replicas).toBe(1);
});

it('plans its first steps in a dry run, and writes nothing', async () => {
  await create({ volumeClaimTemplates });
  const planned = [];
  await run({
    dryRun: ({ verb, resource, namespace: where }) =>
      where === namespace && planned.push(`${verb} ${resource.kind}`),
  });
  await eventually(() =>
    expect(planned.slice(0, 4)).toEqual([
      'create ControllerRevision',
      'create PersistentVolumeClaim',
      'create Pod',
      'update StatefulSet',
    ]),
  );
  await consistently(async () => expect(await list(ControllerRevisions)).toEqual([]), {
    forMs: 200,
  });
});
