import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { allow, APIServices, ConfigMaps, defineCustomController } from '../index.js';

let cluster, proxy, running;

beforeAll(async () => {
  cluster = await startCluster();
  proxy = await cluster.proxy();
});
afterEach(async () => {
  proxy.heal();
  await running.stop();
});
afterAll(() => cluster.stop());

/** Runs a controller for each set of resource ids, and gives the watches of each. */
async function watching(...wanted) {
  const all = [];
  const controllers = wanted.map((ids, i) =>
    defineCustomController({
      name: `watcher-${i}`,
      async start(term) {
        all[i] = await term.watchKinds({ wants: ({ id }) => ids.includes(id) });
      },
    }),
  );
  running = await cluster.run(controllers, { kubeconfig: proxy.kubeconfig });
  return eventually(() => all.filter(Boolean).length === wanted.length && all);
}

const openWatches = (resource) => proxy.matching({ verb: 'watch', resource }).filter((r) => r.open);

it('shares the watches and the discovery, and watches a kind only while it is wanted', async () => {
  const later = ['configmaps'];
  const [first, second] = await watching(['configmaps'], later);
  await eventually(() => first.ensure('configmaps').state === 'synced');
  expect(second.ensure('configmaps').state).toBe('synced');
  await Promise.all([first.rediscover(), second.rediscover()]);
  expect(first.catalog).toBe(second.catalog);
  await eventually(() => openWatches('configmaps').length > 0);
  expect(proxy.matching({ verb: 'list', resource: 'configmaps' })).toHaveLength(1);
  expect(proxy.matching({ resource: 'secrets' })).toEqual([]);

  later.push('secrets');
  expect(second.ensure('secrets').state).toBe('loading');
  await eventually(() => openWatches('secrets').length === 1);
  later.length = 0;
  await second.rediscover();
  await eventually(() => openWatches('secrets').length === 0);
  expect(openWatches('configmaps')).toHaveLength(1);
});

it('tells of a first list that fails, and again when the kind can be listed', async () => {
  const undo = proxy.inject({ resource: 'configmaps' }, { type: 'refuse', code: 500 });
  const { metadata } = await cluster.client.create(ConfigMaps, {
    metadata: { namespace: 'default', name: 'hidden' },
  });
  const [kinds] = await watching(['configmaps']);
  const [states, uids] = [[], []];
  await kinds.follow({
    changed: (_view, current) => uids.push(current.metadata.uid),
    loaded: ({ view }) => states.push(kinds.ensure(view.id).state),
  });
  await eventually(() => states.length === 1);
  expect(kinds.ensure('configmaps').reason).toMatch(/^cannot list configmaps: /);
  undo();
  await eventually(() => states.length === 2 && kinds.ensure('configmaps').state === 'synced');
  expect(states[0]).toBe('failing');
  expect(uids).toContain(metadata.uid);
});

it('starts a controller although a kind that it found answers 404', async () => {
  proxy.inject({ resource: 'configmaps' }, { type: 'refuse', code: 404 });
  let hasStarted = false;
  const finder = defineCustomController({
    name: 'finder',
    async start(term) {
      await term.watchKinds({ wants: ({ id }) => id === 'configmaps' });
      // Long enough for the manager to look whether it is parked.
      await consistently(() => true, { forMs: 300 });
      hasStarted = true;
    },
  });
  running = await cluster.run([finder], { kubeconfig: proxy.kubeconfig });
  expect(hasStarted).toBe(true);
  expect(running.logs.join()).not.toContain('its controller waits');
});

it('lets a listener that throws on an announced object cost only that object', async () => {
  const [kinds] = await watching(['namespaces']);
  await eventually(() => kinds.ensure('namespaces').state === 'synced');
  const names = [];
  await kinds.follow({
    changed(_view, { metadata: { name } }) {
      if (name === 'default') throw new Error('too odd');
      names.push(name);
    },
  });
  expect(names).toContain('kube-system');
  expect(running.manager.status().problems).toMatchObject([
    { source: 'watcher-0', message: 'its listener threw on namespaces default: too odd' },
  ]);
});

it('tells the next controller of a discovery that made the first one throw', async () => {
  const [first, second] = [[], []];
  const [, kinds] = await watching(first, second);
  first.includes = () => {
    throw new Error('too odd');
  };
  second.push('secrets');
  await kinds.rediscover();
  expect(kinds.watched.has('secrets')).toBe(true);
  expect(running.manager.status().problems).toMatchObject([
    { source: 'watcher-0', message: 'a callback about kinds threw: too odd' },
  ]);
});

it('runs a key again when the kind that it waits to see its write in is dropped', async () => {
  let [isWanted, runs, kinds, queue] = [true, 0];
  const writer = defineCustomController({
    name: 'writer',
    permissions: [allow(ConfigMaps, 'create')],
    async start(term) {
      kinds = await term.watchKinds({ wants: ({ id }) => isWanted && id === 'configmaps' });
      queue = term.queue({
        name: 'writer',
        async reconcile(name, { api }) {
          if (runs++ === 0)
            await api.create(ConfigMaps, { metadata: { namespace: 'default', name } });
        },
      });
    },
  });
  running = await cluster.run([writer], { kubeconfig: proxy.kubeconfig, catchUpMs: 600_000 });
  await eventually(() => kinds.ensure('configmaps').state === 'synced');
  proxy.inject({ verb: 'watch', resource: 'configmaps' }, { type: 'hold' });
  queue.add('unseen');
  await eventually(() => queue.explain('unseen').state === 'parked');
  queue.add('unseen');
  isWanted = false;
  await kinds.rediscover();
  await eventually(() => runs === 2);
});

it('tells an API that has never answered from a kind that is not served', async () => {
  const [kinds] = await watching(['ghosts.example.com']);
  expect(kinds.ensure('ghosts.example.com').state).toBe('unserved');
  const service = { namespace: 'default', name: 'none' };
  const priorities = { groupPriorityMinimum: 100, versionPriority: 100 };
  await cluster.client.create(APIServices, {
    metadata: { name: 'v1.example.com' },
    spec: { group: 'example.com', version: 'v1', service, ...priorities },
  });
  await eventually(() => kinds.ensure('ghosts.example.com').state === 'unexplored');
  expect(kinds.ensure('ghosts.example.org').state).toBe('unserved');
  expect(running.manager.status().problems).toMatchObject([
    { source: 'watcher-0', message: expect.stringContaining('example.com/v1'), isContained: true },
  ]);
});
