import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import {
  conditionOf,
  DeviceTaintRules,
  Pods,
  StorageVersionMigrations,
  StorageVersions,
} from '@kcm/core';
import { deviceTaintEvictionController } from '@kcm/device-taint-eviction';
import { eventually, startCluster } from '@kcm/envtest';
import { storageVersionMigrator } from '@kcm/storage-version-migrator';
import { storageVersionGarbageCollector } from '@kcm/storageversion-garbage-collector';
import { Registry } from 'prom-client';
import { devicesIn } from '../parity/devices.fixture.js';
import {
  GATED_CLUSTER,
  migrate,
  outdatedKind,
  poolIn,
  reaches,
  serversIn,
  TAINT,
  tolerating,
} from '../parity/gated.fixture.js';

const evictor = deviceTaintEvictionController.with({ deviceTaints: true });
const collector = storageVersionGarbageCollector.with({ storageVersionApi: true });
const migrator = storageVersionMigrator.with({ migrator: true });

let cluster, proxy, running;
beforeAll(async () => {
  cluster = await startCluster(GATED_CLUSTER);
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());
afterEach(async () => {
  proxy.heal();
  await running?.stop();
});

const scene = async () => ({ cluster, namespace: await cluster.namespace() });
const hold = (resource) => proxy.inject({ verb: 'watch', resource }, { type: 'hold' });
const refuse = (match, code) => proxy.inject(match, { type: 'refuse', code });
const says = (kind, at, text) =>
  eventually(() => expect(running.manager.explain(kind, at)[0].notes.join(' ')).toMatch(text));

async function start(controllers, more = {}) {
  running = await cluster.run(controllers, { kubeconfig: proxy.kubeconfig, ...more });
}

it('runs none of them without its gate', () => {
  const all = [
    deviceTaintEvictionController,
    storageVersionGarbageCollector,
    storageVersionMigrator,
  ];
  expect(all.filter(({ isEnabled }) => isEnabled)).toEqual([]);
});

it.each(['resourceslices', 'devicetaintrules'])(
  'evicts nothing for a taint that only the cache of %s still shows',
  async (resource) => {
    const p = poolIn(await scene());
    const isRule = resource === 'devicetaintrules';
    await p.publish([{ name: 'a', taints: isRule ? [] : [TAINT] }]);
    const rule = isRule && (await p.rule({}));
    await start([evictor]);
    hold(resource);
    await (rule ? p.client.delete(DeviceTaintRules, rule.metadata) : p.publish([{ name: 'a' }]));
    await p.use('a');
    await says(Pods, p.at('a'), 'A live read shows');
    await p.stay('a');
  },
);

it('says which taint counts down, and never drops a refused eviction', async () => {
  const p = poolIn(await scene());
  const registry = new Registry();
  const refusal = refuse({ verb: 'delete', resource: 'pods' }, 403);
  await start([evictor], { registry });
  await Promise.all([p.use('a'), p.use('b', tolerating({ tolerationSeconds: 3600 }))]);
  await p.publish([{ name: 'a' }, { name: 'b' }]);
  await p.rule({});
  await says(Pods, p.at('b'), /example.com\/broken:NoExecute from the rule .* 3\d{3} s more/);
  await p.event('a', 'FailedEviction');
  await eventually(() => refusal.hits > 6);
  refusal();
  await p.goes('a');
  await eventually(async () => {
    expect(await registry.metrics()).toMatch(/^device_taint_\w+_pod_deletions_total 1$/m);
  });
});

it('warns of an expression that it cannot evaluate', async () => {
  const p = poolIn(await scene());
  await start([evictor]);
  await Promise.all([p.use('a'), p.publish([{ name: 'a' }])]);
  const expression = 'device.attributes["gpu.example.com"].missing';
  const { metadata } = await p.rule({ selectors: [{ cel: { expression } }] });
  await devicesIn({ cluster, namespace: 'default' }).event(
    metadata.name,
    'CELRuntimeError',
    'missing',
  );
  await p.stay('a');
});

it('keeps the entry of an apiserver whose Lease the cache lacks, also while it cannot be read', async () => {
  const s = serversIn(await scene());
  await start([collector]);
  hold('leases');
  const refusal = refuse({ verb: 'get', resource: 'leases' }, 403);
  await s.start('new');
  const reported = await s.report({ new: 'v1' });
  await eventually(() => refusal.hits > 1);
  refusal();
  await says(StorageVersions, s.at, 'Each of its apiservers has a Lease.');
  expect(await cluster.client.get(StorageVersions, s.at)).toEqual(reported);
});

it('migrates the rest when one object is refused, and then fails with its name', async () => {
  const { Widgets, untouched } = await outdatedKind(cluster, 'refused.example.com');
  refuse({ verb: 'patch', name: 'w0' }, 403);
  await start([migrator]);
  const failed = await reaches(cluster, await migrate(cluster, Widgets), 'Failed');
  expect(conditionOf(failed, 'Failed').message).toMatch(/^1 of the objects .* default\/w0: /);
  expect(await untouched()).toEqual(['w0']);
});

it('outlasts errors, and neither revives nor fails for objects that go meanwhile', async () => {
  const { client } = cluster;
  const { Widgets, widgets, untouched } = await outdatedKind(cluster, 'erring.example.com');
  const refusal = refuse({ verb: 'patch', resource: 'widgets' }, 500);
  await start([migrator]);
  const migration = await migrate(cluster, Widgets);
  await says(StorageVersionMigrations, migration.metadata, 'left to rewrite: 4.');
  await client.delete(Widgets, widgets[0].metadata);
  await client.delete(Widgets, widgets[1].metadata);
  await client.create(Widgets, { metadata: { namespace: 'default', name: 'w1' }, size: 1 });
  refusal();
  await reaches(cluster, migration, 'Succeeded');
  expect(await untouched()).toEqual([]);
  expect(await client.get(Widgets, widgets[0].metadata)).toBeUndefined();
});

it('does not succeed on a cache that lacks some of the objects', async () => {
  const { client } = cluster;
  const { Widgets } = await outdatedKind(cluster, 'lagging.example.com');
  await start([migrator]);
  // This one keeps the watch open.
  const refusal = refuse({ verb: 'patch', name: 'w0' }, 500);
  await migrate(cluster, Widgets);
  await eventually(() => refusal.hits > 0);
  hold('widgets');
  await client.create(Widgets, { metadata: { namespace: 'default', name: 'unseen' }, size: 1 });
  const migration = await migrate(cluster, Widgets);
  await reaches(cluster, migration, 'Running');
  refusal();
  await eventually(() => proxy.matching({ verb: 'patch', name: 'unseen' }).length > 0);
  proxy.heal();
  await reaches(cluster, migration, 'Succeeded');
});

it('says in a dry run what each would write', async () => {
  const one = await scene();
  const [p, s] = [poolIn(one), serversIn(one)];
  await p.use('a', tolerating({ tolerationSeconds: 3600 }));
  await p.publish([{ name: 'a', taints: [TAINT] }]);
  await s.report({ gone: 'v1' });
  const { Widgets, untouched } = await outdatedKind(cluster, 'dry.example.com', 1);
  await migrate(cluster, Widgets);
  const planned = [];
  const dryRun = ({ verb, resource, name }) => planned.push(`${verb} ${resource.kind} ${name}`);
  await start([evictor, collector, migrator], { dryRun });
  await eventually(() => {
    const wanted = ['delete Pod a', `delete StorageVersion ${s.at.name}`, 'patch Widget w0'];
    expect(planned).toEqual(expect.arrayContaining(wanted));
  });
  expect(await untouched()).toEqual(['w0']);
});
