import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { APIServices, ConfigMaps, CustomResourceDefinitions, Secrets } from '@kcm/core';
import {
  consistently,
  eventually,
  startCluster,
  type Cluster,
  type FaultProxy,
  type Running,
} from '@kcm/envtest';
import { Registry } from 'prom-client';
import { apiServiceOf, definitionOf, extensionServer, makerIn, NOBODY } from './cluster.fixture.js';
import { garbageCollector } from './controller.js';
import { served, thing } from './objects.fixture.js';

/** Half the interval of polling, which therefore cannot be what passes these tests. */
const BEFORE_A_POLL_MS = 15_000;

const registry = new Registry();
let cluster: Cluster;
let proxy: FaultProxy;
let running: Running;

beforeAll(async () => {
  cluster = await startCluster();
  proxy = await cluster.proxy();
  running = await cluster.run([garbageCollector], { kubeconfig: proxy.kubeconfig, registry });
});
afterAll(() => cluster.stop());

const watchesOf = (resource: string) =>
  proxy.matching({ verb: 'watch', resource }).filter(({ open }) => open);
const problems = () =>
  running.manager.status().problems.map(({ source, message }) => `${source}: ${message}`);

it('collects a new kind without waiting for a poll, and drops it when it is removed', async () => {
  const Widgets = served('Widget');
  const make = await makerIn(cluster);
  await eventually(() => proxy.matching({ path: '/apis' }).length >= 2);
  await cluster.apply(definitionOf(Widgets));
  await (await make('dangling', Widgets, [NOBODY])).goes(BEFORE_A_POLL_MS);

  await cluster.client.delete(CustomResourceDefinitions, { name: Widgets.id });
  await eventually(() => watchesOf('widgets').length === 0 && problems().length === 0);
  const requestCount = () => proxy.matching({ resource: 'widgets' }).length;
  const before = requestCount();
  await consistently(() => requestCount() === before && problems().length === 0);
});

it('keeps a dependent of an unknown kind, says why, and judges it when the kind appears', async () => {
  const Gadgets = served('Gadget');
  const reference = { ...NOBODY, apiVersion: Gadgets.apiVersion, kind: 'Gadget' };
  const child = await (await makerIn(cluster))('child', Secrets, [reference]);
  const why = `Its owner example.com/v1 Gadget "nobody" cannot be looked up, so it is kept: the server does not serve that kind.`;
  expect(await child.event()).toMatchObject({ reason: 'OwnerRefUnresolvable', message: why });
  expect(running.manager.explain(Secrets, child.at)).toMatchObject([{ notes: [why] }]);
  expect(await child.read()).toBeDefined();
  await cluster.apply(definitionOf(Gadgets));
  await child.goes();
});

it('does not warn about an owner whose kind is unknown only for a moment', async () => {
  const reference = { ...NOBODY, apiVersion: 'example.com/v1', kind: 'Fleeting' };
  const child = await (await makerIn(cluster))('child', Secrets, [reference]);
  await eventually(() => running.manager.explain(Secrets, child.at)[0]?.notes.length === 1);
  await child.delete();
  const { namespace } = child.at;
  await consistently(() => proxy.matching({ resource: 'events', namespace }).length === 0);
});

it('keeps dependents when the kind of their owner stops being served, and follows it to a new version', async () => {
  const Gizmos = served('Gizmo');
  const make = await makerIn(cluster);
  const definition = definitionOf(Gizmos, 'v2');
  const serve = (name?: string) => {
    const versions = definition.spec.versions.map((one) => ({ ...one, served: one.name === name }));
    return cluster.client.patch(CustomResourceDefinitions, definition.metadata, {
      spec: { versions },
    });
  };
  await cluster.apply(definition);
  const owner = await make('owner', Gizmos);
  const child = await make('child', Secrets, [owner.ref]);
  await eventually(() => watchesOf('gizmos').length > 0);
  await serve(undefined);
  expect((await child.event()).message).toContain('does not serve that kind');
  expect(await child.read()).toBeDefined();
  await serve('v2');
  await eventually(() => cluster.client.delete(served('Gizmo', { version: 'v2' }), owner.at));
  await child.goes();
});

it('ends an orphan deletion when the kind of the dependent that held it up is removed', async () => {
  const Trinkets = served('Trinket');
  const make = await makerIn(cluster);
  await cluster.apply(definitionOf(Trinkets));
  const owner = await make('owner');
  await make('child', Trinkets, [owner.ref]);
  await eventually(() => watchesOf('trinkets').length > 0);
  proxy.inject({ verb: 'patch', resource: 'trinkets' }, { type: 'refuse', code: 403 });
  await owner.delete('Orphan');
  expect((await owner.event()).reason).toBe('OrphanDeletionBlocked');
  await cluster.client.delete(CustomResourceDefinitions, { name: Trinkets.id });
  await owner.goes();
});

it('removes a reference with characters that JSON can spell in two ways, in any kind', async () => {
  const Baubles = served('Bauble');
  const make = await makerIn(cluster);
  await cluster.apply(definitionOf(Baubles));
  const owner = await make('owner');
  const odd = { ...NOBODY, uid: '<a&b> "é" \\ \u2028\u2029 \b\f\t\u0001\u007f \u{1f600}' };
  for (const kind of [Secrets, Baubles]) {
    const { at } = await make('child', kind, [owner.ref, odd]);
    await cluster.eventually(kind, at, ({ metadata }) => metadata.ownerReferences?.length === 1);
  }
});

it('names a kind with a dead conversion webhook, which holds up no deletion', async () => {
  const Relics = served('Relic');
  const make = await makerIn(cluster);
  await cluster.apply(definitionOf(Relics));
  const orphaner = await make('orphaner');
  await make('relic', Relics);
  // It answers the webhook's path with a 404.
  const { port } = await extensionServer(cluster, Relics, []);
  const caBundle = Buffer.from(cluster.tls.ca).toString('base64');
  const clientConfig = { url: `https://127.0.0.1:${port}/convert`, caBundle };
  const webhook = { conversionReviewVersions: ['v1'], clientConfig };
  const { spec, ...rest } = definitionOf(Relics, 'v2');
  await cluster.apply({ ...rest, spec: { ...spec, conversion: { strategy: 'Webhook', webhook } } });
  await eventually(() => problems().some((problem) => problem.includes(Relics.id)));

  const owner = await make('owner');
  const child = await make('child', Secrets, [owner.ref]);
  await orphaner.delete('Orphan');
  await owner.delete('Foreground');
  await Promise.all([owner.goes(), child.goes(), orphaner.goes()]);
  await eventually(() => running.logs.some((line) => line.includes(Relics.id)));

  const conversion = { strategy: 'None', webhook: null };
  await cluster.client.patch(CustomResourceDefinitions, rest.metadata, { spec: { conversion } });
  await eventually(() => problems().length === 0);
});

it('collects an aggregated kind, and keeps its watch while its discovery fails', async () => {
  const Flunders = served('Flunder', { group: 'wardle.example.com' });
  const items = [thing('dangling', { namespace: 'default', ownerReferences: [NOBODY] })];
  const { deleted, service } = await extensionServer(cluster, Flunders, items);
  await cluster.apply(apiServiceOf(Flunders, service));
  await eventually(() => deleted.length > 0);
  expect(deleted[0]).toBe('/apis/wardle.example.com/v1/namespaces/default/flunders/dangling');

  const watch = await eventually(() => watchesOf('flunders')[0] ?? false);
  await cluster.apply(apiServiceOf(Flunders, { ...service, name: 'missing' }));
  await eventually(async () => (await cluster.client.discover()).failed.length > 0);
  const reference = { ...NOBODY, apiVersion: Flunders.apiVersion, kind: 'Other' };
  const child = await (await makerIn(cluster))('child', Secrets, [reference]);
  expect((await child.event()).message).toContain('discovery of its API group is failing');
  await consistently(() => watch.open);

  await cluster.client.delete(APIServices, { name: 'v1.wardle.example.com' });
  await eventually(() => !watch.open);
});

it('reports an API that has never answered, which holds up no deletion', async () => {
  const make = await makerIn(cluster);
  const Ghosts = served('Ghost', { group: 'ghost.example.com' });
  const errorCount = async () => {
    const name = 'garbagecollector_controller_resources_sync_error_total';
    return (await registry.getSingleMetric(name)!.get()).values[0]!.value;
  };
  const before = await errorCount();
  await cluster.apply(apiServiceOf(Ghosts, { namespace: 'default', name: 'missing', port: 443 }));
  await eventually(() => problems().some((problem) => problem.includes(Ghosts.apiVersion)));
  await eventually(async () => (await errorCount()) > before);
  const owner = await make('owner');
  await owner.delete('Orphan');
  await owner.goes();
  await (await make('dangling', ConfigMaps, [NOBODY])).goes();
  await cluster.client.delete(APIServices, { name: 'v1.ghost.example.com' });
});

it("has Go's names for its work queues", async () => {
  const text = await registry.getSingleMetricAsString('workqueue_adds_total');
  expect(text).toContain('name="garbage_collector_attempt_to_delete"');
  expect(text).toContain('name="garbage_collector_attempt_to_orphan"');
});
