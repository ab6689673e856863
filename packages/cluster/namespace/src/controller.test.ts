import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import {
  APIServices,
  conditionOf,
  ConfigMaps,
  defineResource,
  Namespaces,
  Pods,
  Secrets,
  ServiceAccounts,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { eventually, startCluster } from '@kcm/envtest';
import { namespaceController } from './controller.js';
import { ContentDeleter } from './content-deleter.js';
import { kindsAfterPods } from './kinds.js';

const HOLD = 'example.com/hold';
let cluster, client, proxy, clock, running;

beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
  proxy = await cluster.proxy();
});
afterEach(async () => {
  proxy.heal();
  await running?.stop();
});
afterAll(() => cluster.stop());

const make = (view, namespace, name, finalizers = []) =>
  client.create(view, { metadata: { namespace, name, finalizers } });
const namesOf = async (view, namespace) =>
  (await client.list(view, { namespace })).items.map(({ metadata }) => metadata.name);
const isGone = async (name) => !(await client.get(Namespaces, { name }));
const condition = async (name, type) =>
  conditionOf(await client.get(Namespaces, { name }), `Namespace${type}`);
const idle = () => eventually(() => running.manager.status().isIdle);
const sent = () => proxy.matching({ account: 'namespace-controller' });
const notes = (name) => running.manager.explain(Namespaces, { name })[0].notes.join(' ');

/** Deletes namespaces and starts a controller, which stands at the beginning of its wait. */
async function begin(names, { controller = namespaceController, ...options } = {}) {
  for (const name of [names].flat()) await client.delete(Namespaces, { name });
  clock = new VirtualClock();
  running = await cluster.run([controller], { kubeconfig: proxy.kubeconfig, clock, ...options });
  await idle();
}

/** Lets time pass for the controller, which finishes its work at every second. */
async function pass(seconds) {
  for (let i = 0; i < seconds; i++) {
    await clock.advance(1000);
    await idle();
  }
}

it('spends one request on an empty kind, and shares discovery between namespaces', async () => {
  const names = await Promise.all(Array.from({ length: 5 }, () => cluster.namespace()));
  const filled = [ConfigMaps, Secrets, ServiceAccounts];
  for (const name of names) for (const kind of filled) await make(kind, name, 'settings');
  await begin(names);
  const before = sent().length;
  clock.stall(5500);
  await clock.advance(0);
  await idle();
  for (const name of names) expect(await isGone(name)).toBe(true);
  const requests = sent().slice(before);
  const inside = requests.filter(({ namespace }) => namespace === names[0]);
  const verbsOn = (plural) => inside.filter((r) => r.resource === plural).map(({ verb }) => verb);
  expect(verbsOn('configmaps')).toEqual(['list', 'deletecollection', 'list']);
  const others = inside.filter(({ resource }) => !filled.some(({ id }) => id === resource));
  expect(others.length).toBeGreaterThan(20);
  for (const { resource } of others) expect(verbsOn(resource)).toEqual(['list']);
  expect(requests.filter(({ resource }) => resource === 'namespaces')).toHaveLength(2 * 5);
  expect(requests.filter(({ path }) => path === '/apis')).toHaveLength(1);
});

it('polls only what holds it up, and ends within 10 s of that going, on fresh lists', async () => {
  const name = await cluster.namespace();
  const { metadata } = await make(Secrets, name, 'held', [HOLD]);
  await begin(name);
  await pass(6);
  expect(notes(name)).toContain(`${HOLD} in 1 resource instances (secrets/held)`);
  const before = sent().length;
  await pass(120);
  const polls = sent()
    .slice(before)
    .filter(({ resource }) => resource);
  expect(new Set(polls.map((r) => `${r.verb} ${r.resource}`))).toEqual(new Set(['list secrets']));
  await client.patch(Secrets, metadata, { metadata: { finalizers: null } });
  await pass(10);
  expect(await isGone(name)).toBe(true);
  expect(proxy.matching({ namespace: name, resource: 'configmaps' })).toHaveLength(2);
});

it.each([403, 404, 405, 500])(
  'takes a list answered %d for unknown, and only once',
  async (code) => {
    const name = await cluster.namespace();
    await Promise.all([make(Secrets, name, 'hidden'), make(ConfigMaps, name, 'settings')]);
    const undo = proxy.inject({ namespace: name, resource: 'secrets' }, { type: 'refuse', code });
    await begin(name);
    await pass(8);
    expect(await namesOf(ConfigMaps, name)).toEqual([]);
    expect(await condition(name, 'DeletionContentFailure')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('1 remaining: secrets: '),
    });
    expect((await condition(name, 'ContentRemaining')).status).toBe('Unknown');
    undo();
    await pass(10);
    expect([await isGone(name), await namesOf(Secrets, name)]).toEqual([true, []]);
  },
);

it('deletes nothing else while it cannot tell whether pods remain', async () => {
  const name = await cluster.namespace();
  await make(ConfigMaps, name, 'settings');
  const undo = proxy.inject(
    { namespace: name, resource: Pods.plural },
    { type: 'refuse', code: 500 },
  );
  await begin(name);
  await pass(8);
  expect(await namesOf(ConfigMaps, name)).toEqual(['settings']);
  undo();
  await pass(10);
  expect(await isGone(name)).toBe(true);
});

it.each([404, 405, 504])('deletes one by one after a bulk delete answered %d', async (code) => {
  const name = await cluster.namespace();
  const { metadata } = await make(Secrets, name, 'one');
  await make(ServiceAccounts, name, 'one');
  const bulk = { namespace: name, verb: 'deletecollection' };
  proxy.inject({ ...bulk, resource: 'secrets' }, { type: 'refuse', code });
  await begin(name);
  await pass(5);
  expect([await isGone(name), await namesOf(Secrets, name)]).toEqual([true, []]);
  const singles = proxy.matching({ namespace: name, verb: 'delete' });
  expect(singles.map(({ body }) => body.preconditions)).toEqual([{ uid: metadata.uid }]);
});

it('deletes around an object that admission protects, and names it', async () => {
  const name = await cluster.namespace();
  for (const secret of ['a', 'guarded', 'z']) await make(Secrets, name, secret);
  const refusal = { type: 'refuse', code: 403, message: 'the webhook protects "guarded"' };
  proxy.inject({ namespace: name, verb: 'deletecollection' }, refusal);
  proxy.inject({ namespace: name, verb: 'delete', name: 'guarded' }, refusal);
  await begin(name);
  await pass(5);
  expect(await namesOf(Secrets, name)).toEqual(['guarded']);
  expect((await condition(name, 'DeletionContentFailure')).message).toContain(refusal.message);
  expect(running.logs.join()).toContain('Cannot empty a namespace');
  proxy.heal();
  await pass(10);
  expect(await isGone(name)).toBe(true);
});

it('empties other kinds while one hangs, and names it', async () => {
  const name = await cluster.namespace();
  await make(ServiceAccounts, name, 'robot');
  const undo = proxy.inject({ namespace: name, resource: 'configmaps' }, { type: 'stall' });
  await begin(name);
  await clock.advance(5000);
  await eventually(async () => (await namesOf(ServiceAccounts, name)).length === 0);
  await idle();
  expect((await condition(name, 'DeletionContentFailure')).message).toMatch(
    /configmaps: .*no answer within 4 s/,
  );
  undo();
  await pass(10);
  expect(await isGone(name)).toBe(true);
});

/** Fails nine passes over a namespace, and has `fault` strike its secrets from the tenth. */
async function inPatientPass(fault) {
  const name = await cluster.namespace();
  const secrets = { namespace: name, resource: 'secrets' };
  const undo = proxy.inject(secrets, { type: 'refuse', code: 500 });
  await begin(name);
  while (undo.hits < 9) await pass(1);
  undo();
  proxy.inject(secrets, fault);
  await clock.advance(5000);
  return name;
}

it('now and then waits longer for a kind that is only slow', async () => {
  const name = await inPatientPass({ type: 'stall', forMs: 5000 });
  await eventually(async () => expect(await isGone(name)).toBe(true));
});

it('does not wait out a hung list when the server answers again', async () => {
  const name = await inPatientPass({ type: 'stall', times: 1 });
  await eventually(() => isGone(name));
  const lists = proxy.matching({ namespace: name, resource: 'secrets' }).slice(9);
  expect(lists.map(({ open, code }) => [open, code])).toEqual([
    [true, undefined],
    [false, 200],
  ]);
});

it.each([
  [30_000, 3],
  [0, 1],
])('with a sync period of %d ms lists an empty kind %d times in 80 s', async (syncPeriod, n) => {
  const name = await cluster.namespace();
  const { metadata } = await make(Secrets, name, 'held', [HOLD]);
  await begin(name, { controller: namespaceController.with({ syncPeriod }) });
  await pass(80);
  expect(proxy.matching({ namespace: name, resource: 'configmaps' })).toHaveLength(n);
  await client.patch(Secrets, metadata, { metadata: { finalizers: null } });
  await pass(10);
  expect(await isGone(name)).toBe(true);
});

it('finalizes though a kind of a skipped group cannot be listed', async () => {
  const name = await cluster.namespace();
  const undo = proxy.inject({ namespace: name, resource: 'jobs' }, { type: 'refuse', code: 500 });
  await begin(name, { controller: namespaceController.with({ skipApiGroups: ['batch'] }) });
  await pass(5);
  expect([undo.hits, await isGone(name)]).toEqual([1, true]);
});

it('empties a kind that has no list by a collection delete, which must succeed', async () => {
  const name = await cluster.namespace();
  await make(Secrets, name, 'unseen');
  await client.delete(Namespaces, { name });
  const deleter = new ContentDeleter(await client.get(Namespaces, { name }), client, true);
  const verbs = ['delete', 'deletecollection'];
  const unserved = defineResource({ ...Secrets, plural: 'unserved' });
  const kinds = kindsAfterPods({ resources: [Secrets, unserved].map((r) => ({ ...r, verbs })) });
  expect((await deleter.empty(kinds)).map(({ isEmpty }) => isEmpty)).toEqual([true, false]);
  expect(await namesOf(Secrets, name)).toEqual([]);
  await begin(name);
  await pass(5);
});

it.each([
  ['with content', ['precious']],
  ['that is empty', []],
])('never touches a successor of the same name %s', async (_, content) => {
  const name = await cluster.namespace();
  await begin(name);
  proxy.inject({ verb: 'watch', resource: 'namespaces' }, { type: 'hold' });
  const resume = proxy.inject({ namespace: name, resource: 'configmaps' }, { type: 'stall' });
  await clock.advance(5000);
  await eventually(() => resume.hits === 1);
  const old = await client.get(Namespaces, { name });
  await client.update(
    Namespaces,
    { ...old, spec: { finalizers: [] } },
    { subresource: 'finalize' },
  );
  const successor = await client.create(Namespaces, { metadata: { name } });
  for (const one of content) await make(ConfigMaps, name, one);
  const asked = () => proxy.matching({ resource: 'namespaces', name }).some(({ code }) => code);
  resume();
  await eventually(
    () => asked() && running.manager.explain(Namespaces, { name })[0].state !== 'running',
  );
  expect(await namesOf(ConfigMaps, name)).toEqual(content);
  expect(await client.get(Namespaces, { name })).toEqual(successor);
});

it('does not finalize without discovery', async () => {
  const name = await cluster.namespace();
  await begin(name);
  const undo = proxy.inject({ path: '/apis' }, { type: 'refuse', code: 503 });
  await pass(8);
  expect((await condition(name, 'DeletionDiscoveryFailure')).status).toBe('True');
  undo();
  await pass(10);
  expect(await isGone(name)).toBe(true);
});

it('finalizes after partial discovery only if the failing group is named as safe to skip', async () => {
  const group = 'broken.example.com';
  const priorities = { groupPriorityMinimum: 100, versionPriority: 100 };
  const { metadata } = await client.create(APIServices, {
    metadata: { name: `v1.${group}` },
    spec: { group, version: 'v1', service: { namespace: 'default', name: 'none' }, ...priorities },
  });
  await eventually(async () => (await client.discover()).failed.length === 1);
  const name = await cluster.namespace();
  await begin(name, { controller: namespaceController.with({ skipApiGroups: ['example.com'] }) });
  await pass(30);
  expect(notes(name)).toMatch(/APIService v1\.broken\.example\.com.*--namespace-skip-api-groups/);
  await running.stop();
  await begin(name, { controller: namespaceController.with({ skipApiGroups: [group] }) });
  await pass(5);
  expect(await isGone(name)).toBe(true);
  await client.delete(APIServices, metadata);
  await eventually(async () => (await client.discover()).failed.length === 0);
});

it('finalizes a namespace that changes between every read and write', async () => {
  const name = await cluster.namespace();
  const { metadata } = await make(Secrets, name, 'held', [HOLD]);
  await begin(name);
  await pass(6);
  await client.patch(Secrets, metadata, { metadata: { finalizers: null } });
  proxy.inject({ verb: 'update', name }, { type: 'stall', forMs: 300 });
  await clock.advance(5000);
  let count = 0;
  await eventually(async () => {
    const labels = { count: String(count++) };
    await client.patch(Namespaces, { name }, { metadata: { labels } }).catch(() => undefined);
    return isGone(name);
  });
});

it('plans no end for a namespace whose content has a finalizer, in a dry run', async () => {
  const name = await cluster.namespace();
  const { metadata } = await make(Secrets, name, 'held', [HOLD]);
  const writes = [];
  await begin(name, { dryRun: (write) => writes.push(write) });
  expect(writes.map(({ verb, subresource }) => [verb, subresource])).toEqual([
    ['deletecollection', undefined],
    ['update', 'status'],
  ]);
  await running.stop();
  await client.patch(Secrets, metadata, { metadata: { finalizers: null } });
  await begin(name);
  await pass(5);
});

it('plans a whole deletion at once in a dry run', async () => {
  const name = await cluster.namespace();
  await make(ConfigMaps, name, 'settings');
  const writes = [];
  await begin(name, { dryRun: (write) => writes.push(write) });
  expect(writes.map(({ verb, resource, subresource }) => [verb, resource.id, subresource])).toEqual(
    [
      ['deletecollection', 'configmaps', undefined],
      ['update', 'namespaces', 'finalize'],
    ],
  );
  expect(await namesOf(ConfigMaps, name)).toEqual(['settings']);
});

it("has Go's share of the rate limit", () => {
  expect(namespaceController.rateFactor).toEqual({ qps: 20, burst: 100 });
});
