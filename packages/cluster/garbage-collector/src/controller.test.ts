import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import {
  ConfigMaps,
  Secrets,
  ServiceAccounts,
  type ManagerOptions,
  type PlannedWrite,
} from '@kcm/core';
import {
  consistently,
  eventually,
  startCluster,
  type Cluster,
  type FaultProxy,
  type Running,
} from '@kcm/envtest';
import { makerIn, NOBODY } from './cluster.fixture.js';
import { garbageCollector } from './controller.js';

const HOLD = 'example.com/hold';

let cluster: Cluster;
let proxy: FaultProxy;

beforeAll(async () => {
  cluster = await startCluster();
  proxy = await cluster.proxy();
  // A dry run does not make it.
  const metadata = { namespace: 'kube-system', name: garbageCollector.serviceAccount };
  await cluster.client.create(ServiceAccounts, { metadata });
});
afterEach(() => {
  proxy.heal();
});
afterAll(() => cluster.stop());

const run = (options: ManagerOptions = {}) =>
  cluster.run([garbageCollector], { kubeconfig: proxy.kubeconfig, ...options });
const lag = (resource: string) => proxy.inject({ verb: 'watch', resource }, { type: 'hold' });

it("has Go's flags, defaults and rate", () => {
  const { options, values, rateFactor } = garbageCollector;
  expect([options.workers.flag, values.workers]).toEqual(['concurrent-gc-syncs', 20]);
  expect([options.enabled.flag, values.enabled]).toEqual(['enable-garbage-collector', true]);
  expect(rateFactor).toEqual({ qps: 2, burst: 1 });
  expect(garbageCollector.with({ enabled: false }).isEnabled).toBe(false);
  expect(() => garbageCollector.with({ workers: 0 })).toThrow('--concurrent-gc-syncs');
});

describe('when it starts', () => {
  async function dryRun() {
    const writes: PlannedWrite[] = [];
    const running = await run({ dryRun: (write) => writes.push(write) });
    await eventually(() => running.manager.status().isIdle);
    await running.stop();
    return writes.map(({ verb, name = '' }) => `${verb} ${name}`).sort();
  }

  it('finishes the deletions begun while it was down, as a dry run foretells', async () => {
    const make = await makerIn(cluster);
    const family = async (policy: 'Background' | 'Foreground' | 'Orphan') => {
      const owner = await make(policy.toLowerCase());
      const child = await make(`${policy.toLowerCase()}-child`, Secrets, [owner.ref]);
      await owner.delete(policy);
      return [owner, child] as const;
    };
    const doomed = [...(await family('Background')), ...(await family('Foreground'))];
    const [orphaner, orphan] = await family('Orphan');
    proxy.inject({ verb: 'list', resource: 'secrets' }, { type: 'stall', times: 1, forMs: 2500 });
    expect(await dryRun()).toEqual([
      'delete background-child',
      'delete foreground-child',
      'patch orphan',
      'patch orphan-child',
    ]);
    expect(proxy.matching({ verb: ['patch', 'delete'] })).toEqual([]);

    const running = await run();
    await Promise.all([...doomed, orphaner].map((object) => object.goes()));
    await running.stop();
    expect(await orphan.read()).toHaveProperty('uid');
    expect(await orphan.read()).not.toHaveProperty('ownerReferences');
    expect(await dryRun()).toEqual([]);
  });

  it('ends no foreground deletion while a kind is being listed, and collects meanwhile', async () => {
    const make = await makerIn(cluster);
    const owner = await make('owner');
    const held = await make('held', Secrets, [owner.ref], [HOLD]);
    const dangling = await make('dangling', ConfigMaps, [NOBODY]);
    await owner.delete('Foreground');
    const slow = proxy.inject({ verb: 'list', resource: 'secrets' }, { type: 'stall' });
    const running = await run();
    await dangling.goes();
    await consistently(async () => (await owner.read()) !== undefined);
    slow();
    await held.edit({ finalizers: null });
    await owner.goes();
    await running.stop();
  });
});

describe('while it runs', () => {
  let running: Running;
  beforeAll(async () => {
    running = await run();
  });

  const graph = async (uid: string) =>
    running.manager.debug('garbagecollector', 'graph', new URLSearchParams({ uid }));
  const seen = (...objects: { ref: { uid: string } }[]) =>
    eventually(async () => {
      for (const { ref } of objects)
        expect((await graph(ref.uid))?.body).toContain(`"${ref.uid}" [`);
    });
  const notesOn = (kind: typeof Secrets | typeof ConfigMaps, { at }: { at: { name: string } }) =>
    running.manager.explain(kind, at).flatMap(({ notes }) => notes);

  it('watches only metadata, and no events', async () => {
    await eventually(() => proxy.matching({ verb: 'watch', resource: 'pods' }).length > 0);
    const others = proxy
      .matching({ verb: 'watch' })
      .filter(({ headers }) => !headers.accept?.includes('as=PartialObjectMetadata'));
    expect(new Set(others.map(({ resource }) => resource))).toEqual(new Set(['apiservices']));
    expect(proxy.matching({ verb: 'watch', resource: 'events' })).toEqual([]);
  });

  it('serves the graph, ignores other updates, and shares the read of an owner', async () => {
    const make = await makerIn(cluster);
    const owner = await make('owner');
    await seen(owner);
    const children = await Promise.all(
      ['a', 'b', 'c'].map((name) => make(name, Secrets, [owner.ref])),
    );
    await children[0]!.edit({ labels: { changed: 'yes' } });
    await seen(await make('marker', Secrets));
    expect(await graph(owner.ref.uid)).toEqual({
      contentType: 'text/vnd.graphviz',
      body: expect.stringContaining(`"${children[0]!.ref.uid}" -> "${owner.ref.uid}"`),
    });
    expect(running.manager.explain(Secrets, children[0]!.at)).toEqual([]);

    await owner.delete();
    await Promise.all(children.map((child) => child.goes()));
    const requests = proxy.matching({ namespace: owner.at.namespace });
    expect(requests.map(({ verb }) => verb)).toEqual(['get', 'delete', 'delete', 'delete']);
    expect(requests[1]).toMatchObject({
      account: 'generic-garbage-collector',
      body: { preconditions: { uid: expect.any(String), resourceVersion: expect.any(String) } },
    });
  });

  it('keeps a dependent whose owner the cache lacks, and collects it when the owner goes', async () => {
    const make = await makerIn(cluster);
    const release = lag('configmaps');
    const owner = await make('owner');
    const child = await make('child', Secrets, [owner.ref]);
    await eventually(() =>
      notesOn(Secrets, child).includes('Its owner v1 ConfigMap "owner" exists.'),
    );
    expect(await child.read()).toBeDefined();
    await owner.delete();
    release();
    await child.goes();
  });

  it('finishes a deletion that fell in a gap of the watch', async () => {
    const make = await makerIn(cluster);
    const owner = await make('owner');
    const child = await make('child', Secrets, [owner.ref]);
    await seen(owner, child);
    const gap = proxy.inject({ verb: 'list', resource: 'configmaps' }, { type: 'stall' });
    proxy.inject({ verb: 'watch', resource: 'configmaps' }, { type: 'expire', times: 1 });
    await eventually(() => gap.hits > 0);
    await owner.delete();
    gap();
    await child.goes();
  });

  it.each([403, 404, 500])('takes a bare %i for no proof that an owner is gone', async (code) => {
    const make = await makerIn(cluster);
    const owner = await make('owner');
    const child = await make('child', Secrets, [owner.ref]);
    const message = 'the server could not answer';
    const fault = { type: 'refuse', code, message } as const;
    const refusal = proxy.inject({ verb: 'get', ...owner.at }, fault);
    await owner.delete();
    await eventually(() => refusal.hits >= 3);
    expect(await child.read()).toBeDefined();
    refusal();
    await child.goes();
  });

  it('spares a dependent that found a new owner while its watch lagged', async () => {
    const make = await makerIn(cluster);
    const [first, second] = [await make('first'), await make('second')];
    const child = await make('child', Secrets, [first.ref]);
    await seen(first, second, child);
    lag('secrets');
    await child.edit({ ownerReferences: [second.ref] });
    await first.delete();
    await eventually(() => proxy.matching({ verb: 'delete', ...child.at })[0]?.code === 409);
    expect(await child.read()).toBeDefined();
  });

  it('says what a foreground deletion waits for, and stops if it is turned into an orphaning', async () => {
    const make = await makerIn(cluster);
    const owner = await make('owner');
    const held = await make('held', Secrets, [owner.ref], [HOLD]);
    await seen(held);
    await owner.delete('Foreground');
    await cluster.eventually(Secrets, held.at, ({ metadata }) => !!metadata.deletionTimestamp);
    expect(notesOn(ConfigMaps, owner)).toEqual([
      `Its foreground deletion waits for secrets/${held.at.namespace}/held.`,
    ]);
    const release = lag('configmaps');
    await owner.delete('Orphan');
    const late = await make('late', Secrets, [owner.ref]);
    await eventually(() => notesOn(Secrets, late).some((note) => note.endsWith('exists.')));
    release();
    await owner.goes();
    expect(await late.read()).toHaveProperty('uid');
  });

  it('orphans the dependents that a lagging watch has not shown, or shows out of date', async () => {
    const make = await makerIn(cluster);
    const [owner, other] = [await make('owner'), await make('other')];
    const known = await make('known', Secrets, [owner.ref]);
    await seen(known);
    lag('secrets');
    await known.edit({ ownerReferences: [owner.ref, other.ref] });
    const unseen = await make('unseen', Secrets, [owner.ref]);
    await owner.delete('Orphan');
    await owner.goes();
    expect((await known.read())?.ownerReferences).toEqual([other.ref]);
    expect(await unseen.read()).toHaveProperty('uid');
    expect(await unseen.read()).not.toHaveProperty('ownerReferences');
  });

  it.each([
    ['is refused', { type: 'refuse', code: 403 }],
    ['hangs', { type: 'stall' }],
  ] as const)(
    'ends an orphan deletion though a list %s, and spares what it missed',
    async (_, fault) => {
      const make = await makerIn(cluster);
      const owner = await make('owner');
      const known = await make('known', Secrets, [owner.ref]);
      await seen(known);
      const release = lag('secrets');
      const missed = await make('missed', Secrets, [owner.ref]);
      proxy.inject({ verb: 'list', resource: 'secrets', namespace: owner.at.namespace }, fault);
      await owner.delete('Orphan');
      await owner.goes();
      expect(await known.read()).not.toHaveProperty('ownerReferences');
      expect(await missed.read()).toHaveProperty('ownerReferences');
      expect(running.logs.join()).toContain('cannot list secrets');
      release();
      await cluster.eventually(Secrets, missed.at, ({ metadata }) => !metadata.ownerReferences);
    },
  );

  it('lists each kind once for the orphan deletions that are pending, in any namespace', async () => {
    const owners = await Promise.all([1, 2, 3].map(async () => (await makerIn(cluster))('owner')));
    const release = lag('configmaps');
    for (const owner of owners) await owner.delete('Orphan');
    const lists = () => proxy.matching({ verb: 'list', resource: 'pods' }).length;
    const before = lists();
    release();
    await Promise.all(owners.map((owner) => owner.goes()));
    expect(lists() - before).toBe(1);
  });

  it('deals with objects that change between every read and write', async () => {
    const make = await makerIn(cluster);
    const [gone, orphaner, keeper] = [await make('a'), await make('b'), await make('c')];
    const doomed = await make('doomed', Secrets, [gone.ref]);
    const shared = await make('shared', Secrets, [gone.ref, keeper.ref]);
    const orphan = await make('orphan', Secrets, [orphaner.ref]);
    await seen(gone, orphaner, keeper, doomed, shared, orphan);
    const { namespace } = gone.at;
    proxy.inject({ verb: ['patch', 'delete'], namespace }, { type: 'stall', forMs: 300 });
    let isChanging = true;
    const changes = [orphaner, doomed, shared, orphan].map(async (object) => {
      for (let i = 0; isChanging && (await object.read()); i++) {
        await object.edit({ labels: { i: String(i) } }).catch(() => undefined);
        await sleep(50);
      }
    });
    try {
      await Promise.all([gone.delete(), orphaner.delete('Orphan')]);
      await Promise.all([doomed.goes(), orphaner.goes()]);
      await eventually(async () => {
        expect((await shared.read())?.ownerReferences).toEqual([keeper.ref]);
      });
      expect(await orphan.read()).not.toHaveProperty('ownerReferences');
    } finally {
      isChanging = false;
      await Promise.all(changes);
    }
  });

  it('spends one discovery on an object that names thousands of unknown kinds', async () => {
    const references = Array.from({ length: 3000 }, (_, i) => ({
      ...NOBODY,
      kind: `Unknown${i}`,
      uid: `uid-${i}`,
    }));
    const discoveries = () => proxy.matching({ path: '/apis' }).length;
    const before = discoveries();
    const child = await (await makerIn(cluster))('child', Secrets, references);
    await eventually(() => notesOn(Secrets, child).length > 0);
    // A poll may fall in the same moment.
    expect(discoveries() - before).toBeLessThanOrEqual(2);
    await child.delete();
  });

  it('holds only the orphan deletion whose dependent cannot be changed', async () => {
    const make = await makerIn(cluster);
    const [stuck, free] = [await make('stuck'), await make('free')];
    const child = await make('child', Secrets, [stuck.ref]);
    const refusal = proxy.inject({ verb: 'patch', ...child.at }, { type: 'refuse', code: 403 });
    await stuck.delete('Orphan');
    await free.delete('Orphan');
    await free.goes();
    expect((await stuck.event()).message).toContain(
      `cannot update secrets/${child.at.namespace}/child`,
    );
    expect(await stuck.read()).toBeDefined();
    refusal();
    await stuck.goes();
  });
});
