import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import {
  conditionOf,
  ConfigMaps,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  ServiceAccounts,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { persistentVolumeProtection } from '@kcm/persistentvolume-protection';
import { persistentVolumeClaimProtection } from '@kcm/persistentvolumeclaim-protection';
import { podGarbageCollector } from '@kcm/pod-garbage-collector';
import { rootCaCertificatePublisher } from '@kcm/root-ca-certificate-publisher';
import { serviceAccountController } from '@kcm/serviceaccount';
import { Registry } from 'prom-client';
import { parity } from '../harness/parity.js';
import { serverIsAtLeast } from '../harness/server-version.js';

const THRESHOLD = 8;
const HOLD = 'example.com/hold';
const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' };
const CLAIM_SPEC = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const controllers = [
  serviceAccountController,
  rootCaCertificatePublisher,
  persistentVolumeClaimProtection,
  persistentVolumeProtection,
  podGarbageCollector,
];

const flags = [`--terminated-pod-gc-threshold=${THRESHOLD}`];
let client, proxy, bundle, rootCaFile;

const { scenario, difference } = parity({
  controllers: controllers.map(({ name }) => name),
  flags,
  async prepare(cluster) {
    ({ client } = cluster);
    proxy = await cluster.proxy();
    bundle = cluster.tls.ca + cluster.tls.cert;
    rootCaFile = join(cluster.directory, 'bundle.pem');
    await writeFile(rootCaFile, bundle);
    flags.push(`--root-ca-file=${rootCaFile}`, `--kubeconfig=${proxy.kubeconfig}`);
    await makeNode('home');
    await cluster.namespace('early');
  },
});

const makeNode = (name, spec = {}) => client.create(Nodes, { metadata: { name }, spec });
const read = (view, { metadata }) => client.get(view, metadata);
const remove = (view, { metadata }, options?) => client.delete(view, metadata, options);
const setStatus = (view, { metadata }, status) =>
  client.patch(view, metadata, { status }, { subresource: 'status' });
const goes = (view, object) => eventually(async () => !(await read(view, object)));
const stays = (view, ...objects) =>
  consistently(async () => {
    for (const object of objects) expect(await read(view, object)).toBeDefined();
  });

function makePod(namespace, name, spec = {}, metadata = {}) {
  return client.create(Pods, {
    metadata: { namespace, name, ...metadata },
    spec: { nodeName: 'home', containers: [{ name: 'main', image: 'pause' }], ...spec },
  });
}

function makeUser(namespace, name, claimName, spec = {}) {
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  return makePod(namespace, name, { volumes, ...spec });
}

async function makeClaim(cluster, namespace, name, metadata = {}) {
  const draft = { metadata: { namespace, name, ...metadata }, spec: CLAIM_SPEC };
  await client.create(PersistentVolumeClaims, draft);
  return cluster.eventually(PersistentVolumeClaims, draft.metadata, ({ metadata }) => {
    expect(metadata.finalizers).toContain('kubernetes.io/pvc-protection');
  });
}

scenario(
  'finished pods beyond the threshold go, evicted ones first and then the oldest',
  async ({ namespace }) => {
    const pods = [];
    for (let i = 0; i < THRESHOLD + 3; i++) pods.push(await makePod(namespace, `pod-${10 + i}`));
    const running = await makePod(namespace, 'running');
    await setStatus(Pods, pods.at(-1), { phase: 'Failed', reason: 'Evicted' });
    for (const pod of pods.slice(0, -1)) await setStatus(Pods, pod, { phase: 'Succeeded' });
    const kept = [...pods.slice(2, -1), running].map(({ metadata }) => metadata.name);
    await eventually(async () => {
      const { items } = await client.list(Pods, { namespace });
      expect(items.map(({ metadata }) => metadata.name)).toEqual(kept);
    });
    await client.deleteCollection(Pods, namespace, { gracePeriodSeconds: 0 });
  },
  { alone: true },
);

scenario(
  'a terminating pod is deleted by force once its node is tainted out of service and not ready',
  async ({ namespace }) => {
    const node = await makeNode('dying', { taints: [OUT_OF_SERVICE] });
    await setStatus(Nodes, node, { conditions: [{ type: 'Ready', status: 'True' }] });
    const stuck = await makePod(namespace, 'stuck', { nodeName: 'dying' });
    const wanted = await makePod(namespace, 'wanted', { nodeName: 'dying' });
    await remove(Pods, stuck);
    await stays(Pods, stuck);
    await setStatus(Nodes, node, { conditions: [{ type: 'Ready', status: 'Unknown' }] });
    await goes(Pods, stuck);
    expect((await read(Pods, wanted)).status.phase).toBe('Pending');
  },
  { alone: true },
);

difference(
  'a pod is not deleted by force for an out-of-service taint that only the cache still has',
  async ({ namespace }) => {
    const node = await makeNode('recovered', { taints: [OUT_OF_SERVICE] });
    const first = await makePod(namespace, 'first', { nodeName: 'recovered' });
    const second = await makePod(namespace, 'second', { nodeName: 'recovered' });
    await remove(Pods, first);
    await goes(Pods, first);
    const release = proxy.inject({ verb: 'watch', resource: 'nodes' }, { type: 'hold' });
    await client.patch(Nodes, node.metadata, { spec: { taints: null } });
    const looks = () => proxy.matching({ verb: 'get', name: 'recovered' }).length;
    const before = looks();
    await remove(Pods, second);
    await eventually(() => looks() > before);
    await stays(Pods, second);
    release();
  },
  { alone: true },
);

scenario(
  'a claim is kept for a pod that the cache has not seen, and while pods cannot be listed',
  async ({ cluster, namespace }) => {
    const claim = await makeClaim(cluster, namespace, 'data');
    const release = proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
    const lists = { verb: 'list', resource: 'pods', namespace };
    const allow = proxy.inject(lists, { type: 'refuse', code: 500, times: 3 });
    const pod = await makeUser(namespace, 'unseen', 'data');
    await remove(PersistentVolumeClaims, claim);
    await eventually(() => proxy.matching(lists).some(({ code }) => code === 200));
    expect(allow.hits).toBe(3);
    await stays(PersistentVolumeClaims, claim);
    release();
    await remove(Pods, pod, { gracePeriodSeconds: 0 });
    await goes(PersistentVolumeClaims, claim);
  },
  { alone: true },
);

scenario('pods fail and go only when the apiserver says that their node is gone', async (scene) => {
  const { cluster, namespace } = scene;
  const release = proxy.inject({ verb: 'watch', resource: 'nodes' }, { type: 'hold' });
  const refusals = proxy.inject({ verb: 'get', name: 'doubtful' }, { type: 'refuse', code: 503 });
  await makeNode('unseen');
  const startedAt = performance.now();
  const [orphan, held, ...spared] = await Promise.all([
    makePod(namespace, 'orphan', { nodeName: 'gone' }),
    makePod(namespace, 'held', { nodeName: 'gone' }, { finalizers: [HOLD] }),
    makePod(namespace, 'doubtful', { nodeName: 'doubtful' }),
    makePod(namespace, 'unseen', { nodeName: 'unseen' }),
  ]);
  const isDeleted = ({ metadata }) => metadata.deletionGracePeriodSeconds === 0;
  const failed = await cluster.eventually(Pods, held.metadata, isDeleted, { timeoutMs: 120_000 });
  expect(performance.now() - startedAt).toBeGreaterThan(40_000);
  // An older server drops the field from pods.
  const observed = serverIsAtLeast('1.34') ? { observedGeneration: 1 } : {};
  expect(failed.status).toMatchObject({ phase: 'Failed', ...observed });
  expect(conditionOf(failed, 'DisruptionTarget')).toMatchObject({
    status: 'True',
    reason: 'DeletionByPodGC',
    message: 'PodGC: node no longer exists',
    ...observed,
  });
  await goes(Pods, orphan);
  await eventually(() => refusals.hits > 0 && proxy.matching({ name: 'unseen' }).length > 0);
  await stays(Pods, ...spared);
  release();
  await makeNode('doubtful');
});

scenario('a deleted pod that was never scheduled is marked as failed', async (scene) => {
  const { cluster, namespace } = scene;
  const pod = await makePod(namespace, 'waiting', { nodeName: '' }, { finalizers: [HOLD] });
  await remove(Pods, pod);
  const failed = await cluster.eventually(Pods, pod.metadata, (p) => p.status.phase === 'Failed');
  expect(conditionOf(failed, 'DisruptionTarget')).toBeUndefined();
});

scenario('every namespace has a default account, which comes back', async (scene) => {
  const { cluster, namespace } = scene;
  await cluster.eventually(ServiceAccounts, { namespace: 'kube-public', name: 'default' });
  const first = await cluster.eventually(ServiceAccounts, { namespace, name: 'default' });
  await remove(ServiceAccounts, first);
  await cluster.eventually(ServiceAccounts, first.metadata, ({ metadata }) => {
    expect(metadata.uid).not.toBe(first.metadata.uid);
  });
});

scenario('the root CA is published, put right when edited, and made again', async (scene) => {
  const { cluster, namespace } = scene;
  const at = { namespace, name: 'kube-root-ca.crt' };
  const isRight = ({ data, metadata }) => {
    expect(data).toEqual({ 'ca.crt': bundle });
    expect(metadata.annotations['kubernetes.io/description']).toMatch(/^Contains a CA bundle/);
  };
  await cluster.eventually(ConfigMaps, at, isRight);
  await client.patch(ConfigMaps, at, {
    metadata: { labels: { mine: 'yes' }, annotations: null },
    data: { 'ca.crt': 'wrong', extra: 'key' },
  });
  const repaired = await cluster.eventually(ConfigMaps, at, isRight);
  expect(repaired.metadata.labels).toEqual({ mine: 'yes' });
  await remove(ConfigMaps, repaired);
  await cluster.eventually(ConfigMaps, at, isRight);
});

scenario('nothing is made again in a terminating namespace', async ({ cluster, namespace }) => {
  const account = await cluster.eventually(ServiceAccounts, { namespace, name: 'default' });
  const map = await cluster.eventually(ConfigMaps, { namespace, name: 'kube-root-ca.crt' });
  await client.delete(Namespaces, { name: namespace });
  await cluster.eventually(ServiceAccounts, {
    namespace: await cluster.namespace(),
    name: 'default',
  });
  const creates = () => proxy.matching({ verb: 'create', namespace }).length;
  const before = creates();
  await Promise.all([remove(ServiceAccounts, account), remove(ConfigMaps, map)]);
  // Go tries once for the ConfigMap, and is refused.
  await consistently(() => creates() <= before + 1);
});

difference('only the accounts and ConfigMaps of one name are watched', async () => {
  const selectors = (resource) =>
    new Set(
      proxy
        .matching({ verb: ['list', 'watch'], resource })
        .map(({ query }) => query.get('fieldSelector')),
    );
  expect(selectors('configmaps')).toEqual(new Set(['metadata.name=kube-root-ca.crt']));
  expect(selectors('serviceaccounts')).toEqual(new Set(['metadata.name=default']));
});

scenario('a claim outlives its scheduled pods, even finished ones', async (scene) => {
  const { cluster, namespace } = scene;
  const claim = await makeClaim(cluster, namespace, 'data', { finalizers: [HOLD] });
  const user = await makeUser(namespace, 'user', 'data');
  await makeUser(namespace, 'unscheduled', 'data', { nodeName: '' });
  await makeUser(await cluster.namespace(), 'elsewhere', 'data');
  await setStatus(Pods, user, { phase: 'Succeeded' });
  await remove(PersistentVolumeClaims, claim);
  await consistently(async () => {
    expect((await read(PersistentVolumeClaims, claim)).metadata.finalizers).toHaveLength(2);
  });
  await remove(Pods, user);
  await cluster.eventually(PersistentVolumeClaims, claim.metadata, ({ metadata }) => {
    expect(metadata.finalizers).toEqual([HOLD]);
  });
});

scenario("an ephemeral volume's claim goes once its pod is shut down", async (scene) => {
  const { cluster, namespace } = scene;
  const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } } }];
  const pod = await makePod(namespace, 'job', { volumes }, { finalizers: [HOLD] });
  const owner = { apiVersion: 'v1', kind: 'Pod', name: 'job', uid: pod.metadata.uid };
  const ownerReferences = [{ ...owner, controller: true }];
  const claim = await makeClaim(cluster, namespace, 'job-scratch', { ownerReferences });
  await remove(PersistentVolumeClaims, claim);
  await remove(Pods, pod);
  await stays(PersistentVolumeClaims, claim);
  await remove(Pods, pod, { gracePeriodSeconds: 0 });
  await eventually(async () => !(await read(PersistentVolumeClaims, claim)), { timeoutMs: 30_000 });
});

scenario('a volume is kept while it is bound, even if the cache says otherwise', async (scene) => {
  const { cluster, namespace: name } = scene;
  const source = {
    capacity: { storage: '1Gi' },
    csi: { driver: 'example.com', volumeHandle: name },
  };
  const spec = { accessModes: ['ReadWriteOnce'], ...source };
  await client.create(PersistentVolumes, { metadata: { name }, spec });
  const volume = await cluster.eventually(PersistentVolumes, { name }, ({ metadata }) => {
    expect(metadata.finalizers).toEqual(['kubernetes.io/pv-protection']);
  });
  const updates = { verb: 'update', resource: 'persistentvolumes' };
  const release = proxy.inject(updates, { type: 'stall' });
  await remove(PersistentVolumes, volume);
  await eventually(() => release.hits === 1);
  await setStatus(PersistentVolumes, volume, { phase: 'Bound' });
  release();
  await stays(PersistentVolumes, volume);
  await setStatus(PersistentVolumes, volume, { phase: 'Released' });
  await goes(PersistentVolumes, volume);
});

async function dryRun(cluster, chosen) {
  const [writes, registry] = [[], new Registry()];
  const running = await cluster.run(chosen, { dryRun: (write) => writes.push(write), registry });
  await eventually(() => running.manager.status().isIdle);
  const metrics = await registry.metrics();
  await running.stop();
  return { writes, metrics };
}

scenario(
  'a dry run finds nothing to write in the settled cluster',
  async ({ cluster, namespace }) => {
    await cluster.eventually(ServiceAccounts, { namespace, name: 'default' });
    await cluster.eventually(ConfigMaps, { namespace, name: 'kube-root-ca.crt' });
    const configured = controllers.map((controller) =>
      controller === rootCaCertificatePublisher ? controller.with({ rootCaFile }) : controller,
    );
    expect((await dryRun(cluster, configured)).writes).toEqual([]);
  },
  { alone: true },
);

scenario(
  "a dry run with other settings plans the kubeconfig's CA and deletions, under Go's metrics",
  async ({ cluster, namespace }) => {
    for (const name of ['a', 'b']) {
      await setStatus(Pods, await makePod(namespace, name), { phase: 'Succeeded' });
    }
    const strict = podGarbageCollector.with({ terminatedPodThreshold: 1 });
    const { writes, metrics } = await dryRun(cluster, [rootCaCertificatePublisher, strict]);
    const update = writes.find(({ verb }) => verb === 'update');
    expect(update.body.data).toEqual({ 'ca.crt': cluster.tls.ca });
    expect(metrics).toMatch(/^root_ca_cert_publisher_sync_total{code="200"} [1-9]/m);
    expect(metrics).toContain(
      `pod_gc_collector_force_delete_pods_total{namespace="${namespace}",reason="terminated"} 1`,
    );
  },
  { alone: true },
);
