import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import { Pods, ResourceClaims, ResourceClaimTemplates } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { resourceClaimController } from './controller.js';
import { FINALIZER } from './reservations.js';

const spec = { devices: { requests: [{ name: 'r', exactly: { deviceClassName: 'gpu' } }] } };
const allocation = {
  devices: { results: [{ request: 'r', driver: 'example.com', pool: 'p', device: 'a' }] },
};
const FROM_TEMPLATE = { resourceClaimTemplateName: 'gpu' };
const SHARED = { resourceClaimName: 'shared' };

let cluster, client, proxy, namespace, running, registry;
beforeAll(async () => {
  cluster = await startCluster();
  [client, proxy] = [cluster.client, await cluster.proxy()];
});
afterAll(() => cluster?.stop());
beforeEach(async () => {
  namespace = await cluster.namespace();
  await client.create(ResourceClaimTemplates, { metadata: at('gpu'), spec: { spec } });
});
afterEach(async () => {
  proxy.heal();
  await running.stop();
});

const at = (name) => ({ namespace, name });
const claims = async () => (await client.list(ResourceClaims, { namespace })).items;
const setStatus = (kind, name, status) =>
  client.patch(kind, at(name), { status }, { subresource: 'status' });
const hold = (resource) => proxy.inject({ verb: 'watch', resource }, { type: 'hold' });
const idle = () => eventually(() => running.manager.status().isIdle);
const recorded = () =>
  cluster.eventually(Pods, at('web'), ({ status }) => status.resourceClaimStatuses?.length === 1);
const notes = (kind, name) => running.manager.explain(kind, at(name)).flatMap((one) => one.notes);

async function start(more = {}) {
  registry = new Registry();
  const settings = { kubeconfig: proxy.kubeconfig, registry, ...more };
  running = await cluster.run([resourceClaimController], settings);
}

function makePod(source, nodeName) {
  const containers = [{ name: 'c', image: 'c' }];
  const resourceClaims = [{ name: 'a', ...source }];
  return client.create(Pods, {
    metadata: at('web'),
    spec: { nodeName, containers, resourceClaims },
  });
}

const makeShared = () =>
  client.create(ResourceClaims, { metadata: { ...at('shared'), finalizers: [FINALIZER] }, spec });

function allocate(...pods) {
  const reservedFor = pods.map(({ metadata: { name, uid } }) => ({ resource: 'pods', name, uid }));
  return setStatus(ResourceClaims, 'shared', { allocation, reservedFor });
}

it('makes one claim through a lost answer and a restart before the record', async () => {
  proxy.inject({ verb: 'create', resource: 'resourceclaims' }, { type: 'timeout', times: 1 });
  const refusal = proxy.inject({ verb: 'patch', resource: 'pods' }, { type: 'refuse', code: 403 });
  await start();
  await makePod(FROM_TEMPLATE);
  await eventually(() => refusal.hits > 1);
  const metrics = await registry.metrics();
  expect(metrics).toContain('_creates_total{status="success",admin_access="false"} 1');
  expect(metrics).toContain('_resource_claims{allocated="false",admin_access="false"} 1');
  await running.stop();
  proxy.heal();
  await start();
  await recorded();
  expect(await claims()).toHaveLength(1);
});

it('does not remake a claim that only the cache lacks', async () => {
  await start();
  hold('resourceclaims');
  const refusal = proxy.inject(
    { verb: 'create', resource: 'resourceclaims' },
    { type: 'refuse', code: 403 },
  );
  const { metadata } = await makePod(FROM_TEMPLATE);
  const owner = { apiVersion: 'v1', kind: 'Pod', name: 'web', uid: metadata.uid, controller: true };
  await client.create(ResourceClaims, {
    metadata: { ...at('made'), ownerReferences: [owner] },
    spec,
  });
  await setStatus(Pods, 'web', {
    resourceClaimStatuses: [{ name: 'a', resourceClaimName: 'made' }],
  });
  await eventually(() => notes(Pods, 'web').includes('Its claim for a is made.'));
  refusal();
  await consistently(async () => (await claims()).length === 1, { forMs: 300 });
});

it('does not remake the claim of a pod whose deletion the cache has missed', async () => {
  await start();
  await makePod(FROM_TEMPLATE);
  await recorded();
  await idle();
  hold('pods');
  await client.delete(Pods, at('web'));
  await client.delete(ResourceClaims, (await claims())[0].metadata);
  await eventually(() => proxy.matching({ verb: 'get', resource: 'pods', namespace }).length > 0);
  await idle();
  expect(await claims()).toEqual([]);
});

it('keeps the reservation of a pod that the cache lacks, also while it cannot be read', async () => {
  await start();
  hold('pods');
  const refusal = proxy.inject({ verb: 'get', resource: 'pods' }, { type: 'refuse', code: 403 });
  await makeShared();
  const allocated = await allocate(await makePod(SHARED, 'n'));
  await eventually(() => refusal.hits > 1);
  refusal();
  await eventually(() => {
    expect(notes(ResourceClaims, 'shared')).toEqual([
      'It is reserved for pod web, which has not ended.',
    ]);
  });
  expect(await claims()).toEqual([allocated]);
});

it('reserves nothing for a pod whose end the cache has missed', async () => {
  await makeShared();
  await makePod(SHARED, 'n');
  await start();
  await eventually(() => {
    expect(notes(ResourceClaims, 'shared')).toEqual([
      'Pod web waits for a reservation, but the claim is not allocated.',
    ]);
  });
  hold('pods');
  await setStatus(Pods, 'web', { phase: 'Failed' });
  const allocated = await allocate();
  await eventually(() => notes(ResourceClaims, 'shared').length === 0);
  await idle();
  expect(await claims()).toEqual([allocated]);
});

it('leaves the finalizer on a claim that is allocated again while it is being freed', async () => {
  await start();
  await makeShared();
  const match = { verb: 'patch', resource: 'resourceclaims', namespace };
  const stall = proxy.inject(match, { type: 'stall' });
  await allocate({ metadata: { name: 'a/b', uid: 'gone' } });
  await eventually(() => stall.hits === 1);
  const allocated = await allocate(await makePod(SHARED, 'n'));
  stall();
  await idle();
  expect(await claims()).toEqual([allocated]);
});

it('says in a dry run what it would write', async () => {
  await makePod(FROM_TEMPLATE);
  await makeShared();
  const allocated = await allocate({ metadata: { name: 'gone', uid: 'gone' } });
  const planned = [];
  await start({ dryRun: (write) => planned.push(write) });
  await eventually(() => {
    const ours = planned.filter((write) => write.namespace === namespace);
    expect(ours.map(({ verb, resource }) => `${verb} ${resource.kind}`).sort()).toEqual([
      'create ResourceClaim',
      'patch Pod',
      'patch ResourceClaim',
      'update ResourceClaim',
    ]);
  });
  expect(await claims()).toEqual([allocated]);
});
