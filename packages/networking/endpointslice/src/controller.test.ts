import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import { ConfigError, EndpointSlices, Events, Namespaces, Nodes, Pods, Services } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { endpointSliceController } from './index.js';

let cluster, client, proxy, namespace, registry, running;

beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
  proxy = await cluster.proxy();
  await client.create(Nodes, { metadata: { name: 'node' } });
});
afterAll(() => cluster?.stop());
beforeEach(async () => {
  namespace = await cluster.namespace();
  registry = new Registry();
});
afterEach(async () => {
  proxy.heal();
  await running?.stop();
  await client.delete(Services, at('web'));
});

const at = (name) => ({ namespace, name });
// The apiserver's repair loop may warn of any new Service whose address it has yet to see.
const ourEvents = () =>
  client.list(Events, { namespace, fieldSelector: 'source=endpoint-slice-controller' });
const sliceWrites = (verb = ['create', 'update', 'delete']) => ({
  resource: 'endpointslices',
  namespace,
  verb,
});
const slices = async () => (await client.list(EndpointSlices, { namespace })).items;
const listed = async () =>
  (await slices())
    .flatMap(({ endpoints }) => endpoints?.map((one) => one.targetRef.name) ?? [])
    .sort();
const lists = (...names) => eventually(async () => expect(await listed()).toEqual(names));
const setStatus = (name, status) =>
  client.patch(Pods, at(name), { status }, { subresource: 'status' });

async function run(options = {}, managerOptions = {}) {
  const controller = endpointSliceController.with(options);
  const { kubeconfig } = proxy;
  running = await cluster.run([controller], { kubeconfig, registry, ...managerOptions });
}

async function addPod(name, { labels = { app: 'web' } } = {}) {
  await client.create(Pods, {
    metadata: { ...at(name), labels },
    spec: { nodeName: 'node', containers: [{ name: 'main', image: 'x' }] },
  });
  const conditions = [{ type: 'Ready', status: 'True' }];
  await setStatus(name, { podIPs: [{ ip: `10.1.0.${name.charCodeAt(0)}` }], conditions });
}

async function addService(podNames, spec = {}) {
  await Promise.all(podNames.map((name) => addPod(name)));
  await client.create(Services, {
    metadata: at('web'),
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }], ...spec },
  });
}

async function metricLines() {
  const lines = (await registry.metrics()).split('\n');
  return lines.map((line) => line.replace(/^endpoint_slice_controller_/, ''));
}

it("has Go's flags and defaults", () => {
  const flags = Object.values(endpointSliceController.options).map(
    (option) => `${option.flag}=${option.format(option.default)}`,
  );
  expect(flags).toEqual([
    'concurrent-service-endpoint-syncs=5',
    'max-endpoints-per-slice=100',
    'endpointslice-updates-batch-period=0s',
    'PreferSameTrafficDistribution=true',
  ]);
});

it.each([0, 1001])('refuses a limit of %d endpoints to a slice', (maxEndpointsPerSlice) => {
  expect(() => endpointSliceController.with({ maxEndpointsPerSlice })).toThrow(ConfigError);
});

it('leaves out only the pod whose address the apiserver refuses, and warns of it', async () => {
  await addService(['a', 'b']);
  await setStatus('a', { podIP: '127.0.0.1', podIPs: [{ ip: '127.0.0.1' }] });
  await run();
  await lists('b');
  await eventually(async () => {
    const { items } = await ourEvents();
    expect(items.map(({ message }) => message)).toEqual([
      expect.stringMatching(/skipping Pod a .*127\.0\.0\.1 is loopback/),
    ]);
  });
});

it.each(['pods', 'nodes', 'endpointslices'])(
  'writes nothing after a restart until it has listed %s',
  async (resource) => {
    await addService(['a']);
    await run();
    await lists('a');
    await running.stop();
    const release = proxy.inject({ resource, verb: 'list' }, { type: 'hold' });
    const starting = run();
    await eventually(() => release.hits > 0);
    await consistently(() => proxy.matching(sliceWrites()).length === 1, { forMs: 500 });
    release();
    await starting;
    await eventually(() => running.manager.status().isIdle);
    expect(proxy.matching(sliceWrites())).toHaveLength(1);
  },
);

it('makes no second slice while its watch of slices lags', async () => {
  await run();
  const release = proxy.inject({ resource: 'endpointslices', verb: 'watch' }, { type: 'hold' });
  await addService(['a']);
  await eventually(async () => (await slices()).length === 1);
  await addPod('b');
  await consistently(async () => (await slices()).length === 1, { forMs: 500 });
  release();
  await lists('a', 'b');
  expect(proxy.matching(sliceWrites('create'))).toHaveLength(1);
});

it('keeps an overfull slice until another holds the rest, and says why it must', async () => {
  await addService(['a', 'b', 'c']);
  await run();
  await lists('a', 'b', 'c');
  await running.stop();
  const undo = proxy.inject(sliceWrites('create'), { type: 'refuse', code: 403, message: 'quota' });
  await run({ maxEndpointsPerSlice: 2 });
  await eventually(() => undo.hits >= 3);
  expect(await listed()).toEqual(['a', 'b', 'c']);
  await eventually(async () => {
    expect((await ourEvents()).items).toMatchObject([
      { reason: 'FailedToUpdateEndpointSlices', message: expect.stringMatching(/web: quota$/) },
    ]);
  });
  undo();
  await eventually(async () => {
    expect((await slices()).map(({ endpoints }) => endpoints.length).sort()).toEqual([1, 2]);
  });
});

it('does not take a create that lands late for the one that it just asked for', async () => {
  await addService(['a', 'b', 'c']);
  await run();
  await lists('a', 'b', 'c');
  await running.stop();
  const lost = proxy.inject(sliceWrites('create'), { type: 'refuse', code: 500 });
  await run({ maxEndpointsPerSlice: 2 });
  await eventually(() => lost.hits >= 3);
  // The slice appears under the name in doubt, holding something else, and the watch is behind.
  const { body } = proxy.matching(sliceWrites('create')).at(-1);
  const next = proxy.inject(sliceWrites('create'), { type: 'stall' });
  lost();
  await eventually(() => next.hits > 0);
  const watch = proxy.inject({ resource: 'endpointslices', verb: 'watch' }, { type: 'hold' });
  await client.create(EndpointSlices, { ...body, endpoints: [] });
  next();
  await consistently(async () => expect(await listed()).toEqual(['a', 'b', 'c']));
  watch();
  await eventually(async () => (await slices()).every(({ endpoints }) => endpoints?.length < 3));
  await lists('a', 'b', 'c');
});

it('keeps the trigger time of a change whose write has failed', async () => {
  await addService(['a']);
  await run();
  await lists('a');
  proxy.inject(sliceWrites('update'), { type: 'refuse', code: 403, times: 1 });
  const lastTransitionTime = '2026-03-03T00:00:00Z';
  await setStatus('a', { conditions: [{ type: 'Ready', status: 'False', lastTransitionTime }] });
  await eventually(async () => {
    expect(Object.values((await slices())[0].metadata.annotations)).toEqual([lastTransitionTime]);
  });
});

it('is not woken by its own writes, or by pod and node updates that alter no endpoint', async () => {
  await addService(['a']);
  await run();
  await lists('a');
  await client.patch(Pods, at('a'), { metadata: { labels: { extra: 'x' } } });
  await setStatus('a', { phase: 'Running', message: 'fine' });
  await addPod('b', { labels: { app: 'other' } });
  await client.patch(Nodes, { name: 'node' }, { metadata: { labels: { extra: 'x' } } });
  const status = { allocatable: { cpu: '2' } };
  await client.patch(Nodes, { name: 'node' }, { status }, { subresource: 'status' });
  const adds = async () => (await metricLines()).find((line) => line.startsWith('workqueue_adds'));
  // One is for the Service named kubernetes.
  const expected = 'workqueue_adds_total{name="endpoint_slice"} 2';
  await consistently(async () => expect(await adds()).toBe(expected), { forMs: 1500 });
});

it("holds a pod's change for the batch period, but not a Service's", async () => {
  await addService(['a']);
  await run({ batchPeriodMs: 3_600_000 });
  await lists('a');
  await addPod('b');
  await addPod('c');
  await eventually(() => running.manager.explain(Services, at('web'))[0].dueInMs > 3_000_000);
  await consistently(async () => expect(await listed()).toEqual(['a']), { forMs: 500 });
  await client.patch(Services, at('web'), { metadata: { labels: { now: '' } } });
  await lists('a', 'b', 'c');
});

it('reports its writes in a dry run, and makes none', async () => {
  await addService(['a']);
  const planned = [];
  await run({}, { dryRun: (write) => planned.push(write) });
  await eventually(() => running.manager.status().isIdle);
  expect(planned).toMatchObject([{ verb: 'create', namespace, name: 'web-' }]);
  expect(await slices()).toEqual([]);
});

it("explains itself, and has Go's metrics until the Service is gone", async () => {
  await addService(['a', 'b', 'c'], { trafficDistribution: 'PreferClose' });
  await run({ maxEndpointsPerSlice: 2 });
  await eventually(() => running.manager.status().isIdle);
  expect(running.manager.explain(Services, at('web'))[0].notes).toEqual([
    'IPv4 has 3 endpoints in 2 slices: 3 added, 0 removed.',
    'Hints follow the traffic distribution PreferClose.',
  ]);
  expect(await metricLines()).toEqual(
    expect.arrayContaining([
      'endpoints_added_per_sync_sum 3',
      'endpoints_removed_per_sync_count 1',
      'endpoints_desired 3',
      'num_endpoint_slices 2',
      'desired_endpoint_slices 2',
      'changes{operation="create"} 2',
      'syncs{result="success"} 2',
      'endpointslices_changed_per_sync_sum{topology="Disabled",traffic_distribution="PreferClose"} 2',
      'services_count_by_traffic_distribution{traffic_distribution="PreferClose"} 1',
    ]),
  );
  await client.delete(Services, at('web'));
  await eventually(async () => expect(await metricLines()).toContain('endpoints_desired 0'));
});

it('says nothing, and does not retry, when a terminating namespace refuses its slice', async () => {
  await addService(['a']);
  await client.delete(Namespaces, { name: namespace });
  await run();
  await eventually(() => running.manager.status().isIdle);
  const [{ notes, failures }] = running.manager.explain(Services, at('web'));
  expect(notes).toContainEqual(expect.stringContaining('namespace is being deleted'));
  expect(failures).toBe(0);
  expect(proxy.matching(sliceWrites()).map(({ code }) => code)).toEqual([403]);
  expect(proxy.matching({ namespace, resource: 'events' })).toEqual([]);
});

it('leaves the slices that are orphaned from a Service that is being deleted', async () => {
  await addService(['a']);
  await run();
  await lists('a');
  await client.delete(Services, at('web'), { propagationPolicy: 'Orphan' });
  const [{ metadata }] = await slices();
  await client.patch(EndpointSlices, metadata, { metadata: { ownerReferences: null } });
  await running.stop();
  await run();
  await eventually(() => running.manager.status().isIdle);
  expect(proxy.matching(sliceWrites())).toHaveLength(1);
  await client.patch(Services, at('web'), { metadata: { finalizers: null } });
});

it('counts a conflict as a stale sync without an event, and a refusal as an error', async () => {
  await addService(['a']);
  await run();
  await lists('a');
  await eventually(() => running.manager.status().isIdle);
  const release = proxy.inject({ resource: 'endpointslices', verb: 'watch' }, { type: 'hold' });
  const [{ metadata }] = await slices();
  await client.patch(EndpointSlices, metadata, { metadata: { annotations: { edited: '' } } });
  await addPod('b');
  await eventually(async () => expect(await metricLines()).toContain('syncs{result="stale"} 1'));
  proxy.inject(sliceWrites('update'), { type: 'refuse', code: 403, message: 'no', times: 1 });
  release();
  await lists('a', 'b');
  expect(await metricLines()).toContain('syncs{result="error"} 1');
  await eventually(async () => {
    const { items } = await ourEvents();
    expect(items).toMatchObject([{ message: expect.stringMatching(/web: no$/) }]);
  });
});

it('works on no more Services at a time than it has workers', async () => {
  for (const name of ['web', 'two', 'three']) {
    const spec = { selector: { app: name }, ports: [{ port: 80 }] };
    await client.create(Services, { metadata: at(name), spec });
  }
  const release = proxy.inject(sliceWrites('create'), { type: 'stall' });
  await run({ workers: 2 });
  await eventually(() => release.hits === 2);
  // Past the second after which a stalled request frees its worker for other namespaces.
  await consistently(() => release.hits === 2, { forMs: 1500 });
  release();
  await eventually(async () => expect(await slices()).toHaveLength(3));
});
