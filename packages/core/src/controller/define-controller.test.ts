import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import {
  ConfigMaps,
  CustomResourceDefinitions,
  defineController,
  defineCustomController,
  definePeriodicController,
  defineResource,
  keyOf,
  Namespaces,
  narrowed,
  on,
  Pods,
  referenced,
  referring,
  Secrets,
} from '../index.js';
import { everything, useCluster } from '../rig.fixture.js';
import { VirtualClock } from '../time/virtual-clock.js';

const { scene } = useCluster();

const make = ({ client, namespace }, name, data = {}, labels = {}) =>
  client.create(ConfigMaps, { metadata: { namespace, name, labels }, data });
const edit = ({ client, namespace }, name, data) =>
  client.patch(ConfigMaps, { namespace, name }, { data });
const idle = ({ manager }) => eventually(() => manager.status().isIdle);

/** Reconciles the ConfigMaps of one namespace, and writes down the name of each. */
function recorder({ namespace }, { reconcile, ...more } = {}) {
  const runs = [];
  const controller = defineController({
    name: 'recorder',
    for: narrowed(ConfigMaps.select('data'), { namespace }),
    permissions: everything,
    reconcile(map, context) {
      runs.push(map.metadata.name);
      return reconcile?.(map, context);
    },
    ...more,
  });
  return { runs, controller };
}

describe('triggers', () => {
  it.concurrent(
    'wake only for the changes that their predicate accepts, gathered for the debounce',
    scene(async (s) => {
      const clock = new VirtualClock();
      const asked = [];
      const when = (current, previous) => {
        asked.push(current.metadata.name);
        return previous !== undefined;
      };
      const { runs, controller } = recorder(s, {
        watches: { secrets: narrowed(Secrets.select('type', 'data'), { namespace: s.namespace }) },
        triggers: () => ({ secrets: { when, debounceMs: 1000 } }),
      });
      await make(s, 'a');
      await idle(await s.run([controller], { clock }));
      const metadata = { namespace: s.namespace, name: 's' };
      await s.client.create(Secrets, { metadata });
      await eventually(() => asked.length === 1);
      await clock.advance(1000);
      for (const x of ['YQ==', 'Yg==']) await s.client.patch(Secrets, metadata, { data: { x } });
      await eventually(() => asked.length === 3);
      await clock.advance(999);
      expect(runs).toEqual(['a']);
      await clock.advance(1);
      await eventually(() => runs.length === 2);
      await consistently(() => runs.length === 2);
    }),
  );

  it.concurrent(
    'follow a relation to a cluster-scoped kind',
    scene(async (s) => {
      const teams = [];
      const namespace = referenced(Namespaces.select('metadata.labels'), ({ metadata }) => [
        metadata.namespace,
      ]);
      const { controller } = recorder(s, {
        related: { namespace },
        reconcile: (_map, { related }) =>
          void teams.push(related.namespace[0].metadata.labels.team),
      });
      await make(s, 'a');
      await idle(await s.run([controller]));
      await s.client.patch(
        Namespaces,
        { name: s.namespace },
        { metadata: { labels: { team: 'x' } } },
      );
      await eventually(() => expect(teams).toEqual([undefined, 'x']));
    }),
  );

  it.concurrent(
    'give a queue of the lower form the keys of both versions, and of what was there at the start',
    scene(async (s) => {
      const keys = [];
      const controller = defineCustomController({
        name: 'lower',
        watches: { maps: narrowed(ConfigMaps.select('data'), { namespace: s.namespace }) },
        start: ({ queue, caches }) =>
          void queue({
            name: 'lower',
            triggers: [on(caches.maps, { keys: ({ data }) => [data.key] })],
            reconcile: (key) => void keys.push(key),
          }),
      });
      await make(s, 'a', { key: 'x' });
      await idle(await s.run([controller]));
      await edit(s, 'a', { key: 'y' });
      await eventually(() => expect(keys).toEqual(['x', 'x', 'y']));
    }),
  );

  it.concurrent(
    'resync an object once a period until it is gone, and then tell onGone until that succeeds',
    scene(async (s) => {
      const clock = new VirtualClock();
      const gone = [];
      const { runs, controller } = recorder(s, {
        resyncMs: () => 60_000,
        onGone(map) {
          if (gone.push(map.data.x) === 1) throw new Error('not yet');
        },
      });
      const { metadata } = await make(s, 'a', { x: 'last' });
      const running = await s.run([controller], { clock });
      for (const count of [1, 2, 3]) {
        await idle(running);
        expect(runs).toHaveLength(count);
        await clock.advance(60_000);
      }
      await s.client.delete(ConfigMaps, metadata);
      await eventually(() => gone.length === 1);
      await idle(running);
      await clock.advance(5);
      await idle(running);
      expect(gone).toEqual(['last', 'last']);
      expect(running.manager.explain(ConfigMaps, metadata)[0].dueInMs).toBeUndefined();
    }),
  );

  it.concurrent(
    'run a periodic controller at the start and after each period',
    scene(async (s) => {
      const clock = new VirtualClock();
      let runs = 0;
      const controller = definePeriodicController({
        name: 'p',
        periodMs: 1000,
        run: () => void runs++,
      });
      const running = await s.run([controller], { clock });
      for (const [ms, count] of [
        [0, 1],
        [999, 1],
        [1, 2],
        [1000, 3],
      ]) {
        await clock.advance(ms);
        await idle(running);
        expect(runs).toBe(count);
      }
    }),
  );
});

describe('hasWaited', () => {
  const patient = (s, due) =>
    recorder(s, {
      reconcile({ data }, { hasWaited }) {
        if (data.state === 'bad' && hasWaited('bad', 10_000)) due.push(data.state);
      },
    });

  it.concurrent(
    'begins again when a reconcile has not asked',
    scene(async (s) => {
      const [clock, due] = [new VirtualClock(), []];
      const { runs, controller } = patient(s, due);
      await make(s, 'a', { state: 'bad' });
      const running = await s.run([controller], { clock });
      await idle(running);
      await clock.advance(9000);
      for (const [i, state] of ['good', 'bad'].entries()) {
        await edit(s, 'a', { state });
        await eventually(() => runs.length === i + 2);
      }
      await clock.advance(9999);
      await idle(running);
      expect(due).toEqual([]);
      await clock.advance(1);
      await eventually(() => due.length === 1);
    }),
  );

  it.concurrent(
    'is true at once in a dry run',
    scene(async (s) => {
      const due = [];
      await make(s, 'a', { state: 'bad' });
      await idle(await s.run([patient(s, due).controller], { dryRun: () => undefined }));
      expect(due).toEqual(['bad']);
    }),
  );
});

describe('a callback that throws', () => {
  const parse = ({ data, metadata }) => [
    keyOf({ ...metadata, name: JSON.parse(data?.parent ?? '"none"') }),
  ];
  const maps = (s) => narrowed(ConfigMaps.select('data'), { namespace: s.namespace });
  const cases = {
    relation: (s) => ({ related: { users: referring(maps(s), parse) } }),
    predicate: () => ({ triggers: () => ({ primary: { when: (map) => !map || !!parse(map) } }) }),
    listener: () => ({ setup: ({ caches }) => caches.primary.follow((map) => map && parse(map)) }),
  };

  it.concurrent.each(Object.keys(cases))(
    'as a %s costs only that object, and is reported',
    (kind) =>
      scene(async (s) => {
        const faulty = recorder(s, { name: 'faulty', ...cases[kind](s) });
        const bystander = recorder(s);
        await make(s, 'early', { parent: '{' });
        const { manager, logs, registry } = await s.run([faulty.controller, bystander.controller]);
        const late = await make(s, 'late', { parent: '{' });
        await make(s, 'good');
        for (const { runs } of [faulty, bystander])
          await eventually(() => expect(new Set(runs)).toEqual(new Set(['early', 'late', 'good'])));

        const key = keyOf(late.metadata);
        expect(logs).toContainEqual(expect.objectContaining({ controller: 'faulty', key }));
        expect(await registry.metrics()).toMatch(
          /controller_callback_errors_total{controller="faulty".*} [1-9]/,
        );
        expect(manager.status().problems).toContainEqual({
          source: 'faulty',
          message: expect.stringContaining(key),
          restartHelps: false,
          isContained: true,
        });
        await edit(s, 'early', { parent: '"good"' });
        await s.client.delete(ConfigMaps, late.metadata);
        await eventually(() => expect(manager.status().problems).toEqual([]));
      })(),
  );
});

describe('views', () => {
  it.concurrent(
    "do not show another controller's list items, and a whole view of pods is warned of",
    scene(async (s) => {
      const metadata = { namespace: s.namespace, name: 'p' };
      await s.client.create(Pods, { metadata, spec: { containers: [{ name: 'c', image: 'i' }] } });
      const conditions = ['PodScheduled', 'Ready'].map((type) => ({ type, status: 'True' }));
      await s.client.patch(Pods, metadata, { status: { conditions } }, { subresource: 'status' });
      const seen = [];
      const mine = defineCustomController({
        name: 'mine',
        watches: { pods: Pods.select('status.conditions[type=Ready].status') },
        start: ({ caches }) => void seen.push(caches.pods.get(metadata)),
      });
      const other = (pods) =>
        defineCustomController({ name: 'other', watches: { pods }, start() {} });
      const warned = [];
      for (const others of [
        [],
        [Pods.select('status.conditions[type=PodScheduled]', 'spec')],
        [Pods],
      ]) {
        const { logs } = await s.run([mine, ...others.map(other)]);
        warned.push(logs.filter((line) => /whole objects/.test(JSON.stringify(line))).length);
      }
      expect(seen[0].status).toEqual({ conditions: [conditions[1]] });
      expect(seen).toEqual([seen[0], seen[0], seen[0]]);
      expect(warned).toEqual([0, 0, 1]);
    }),
  );

  it.concurrent(
    'narrowed by label and field hold only what matches, and writes out of scope settle without a new list',
    scene(async (s) => {
      const { namespace } = s;
      const scope = { namespace, labelSelector: 'mine=yes', fieldSelector: 'type=Opaque' };
      let cache;
      const { runs, controller } = recorder(s, {
        watches: { secrets: narrowed(Secrets.select(), scope) },
        async reconcile({ data }, { api, caches }) {
          cache = caches.secrets;
          if (data.step !== '1') return;
          const create = (name, mine, type) =>
            api.create(Secrets, { metadata: { namespace, name, labels: { mine } }, type });
          await create('kept', 'yes', 'Opaque');
          const leaving = await create('leaving', 'yes', 'Opaque');
          await api.patch(Secrets, leaving, { metadata: { labels: { mine: 'no' } } });
          await api.patch(Secrets, await create('other-type', 'yes', 'a.io/b'), {});
          await api.delete(Secrets, await create('other-label', 'no', 'Opaque'));
        },
      });
      const running = await s.run([controller], { catchUpMs: 600_000 });
      await make(s, 'a', { step: '1' });
      await eventually(() => runs.length === 1);
      await idle(running);
      expect(running.manager.explain(ConfigMaps, { namespace, name: 'a' })[0]).toMatchObject({
        writeCount: 7,
        failures: 0,
      });
      expect(cache.list().map(({ metadata }) => metadata.name)).toEqual(['kept']);
      expect(s.proxy.matching({ verb: 'watch', resource: 'secrets' })).toHaveLength(1);
    }),
  );

  it.concurrent(
    'narrowed by label still park a key until a write in scope shows',
    scene(async (s) => {
      const { namespace } = s;
      const { controller } = recorder(s, {
        watches: { secrets: narrowed(Secrets.select(), { namespace, labelSelector: 'mine' }) },
        reconcile: (_map, { api }) =>
          api.create(Secrets, { metadata: { namespace, name: 's', labels: { mine: '' } } }),
      });
      const running = await s.run([controller], { catchUpMs: 600_000 });
      const release = s.proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
      const { metadata } = await make(s, 'a');
      const isParked = () => running.manager.explain(ConfigMaps, metadata)[0].state === 'parked';
      await eventually(() => s.proxy.matching({ verb: 'list', resource: 'secrets' }).length > 1);
      await consistently(isParked);
      release();
      await idle(running);
    }),
  );

  it.concurrent(
    'of a kind that is not served park their controller, visibly, until it is',
    scene(async (s) => {
      const names = { group: 'late.example.com', version: 'v1', kind: 'Guest', plural: 'guests' };
      const Guests = defineResource({ ...names, namespaced: true });
      let hasStarted = false;
      const late = defineCustomController({
        name: 'late',
        watches: { guests: Guests },
        start: () => void (hasStarted = true),
      });
      const { manager, logs } = await s.run([late, recorder(s).controller]);
      await idle({ manager });
      const { isWarm, problems } = manager.status();
      expect([hasStarted, isWarm]).toEqual([false, true]);
      expect(problems.map(({ isContained }) => isContained)).toEqual([true, true]);
      expect(problems[1]).toMatchObject({
        source: 'late',
        message: expect.stringContaining(Guests.id),
      });
      expect(logs).toContainEqual(
        expect.objectContaining({ controller: 'late', kinds: 'late.example.com/v1 Guest' }),
      );

      const schema = { openAPIV3Schema: { type: 'object' } };
      await s.client.create(CustomResourceDefinitions, {
        metadata: { name: Guests.id },
        spec: {
          group: names.group,
          names: { kind: names.kind, plural: names.plural },
          scope: 'Namespaced',
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        },
      });
      await eventually(() => hasStarted && manager.status().problems.length === 0);
    }),
  );
});
