import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { MAX_NESTING } from '../codec/codec.js';
import { createLogger, defineController, Manager, Pods } from '../index.js';
import { everything } from '../rig.fixture.js';

// A scripted server, since a real one refuses to store what we cannot decode.
const TOO_DEEP = '['.repeat(MAX_NESTING) + ']'.repeat(MAX_NESTING);
const json = (value) => JSON.stringify(value).replaceAll('"TOO_DEEP"', TOO_DEEP);
const pod = (namespace, name, spec = {}, resourceVersion = '1') => ({
  metadata: { namespace, name, uid: name, resourceVersion, labels: { app: 'a' } },
  spec,
});
const odd = pod('n', 'odd', 'TOO_DEEP');
const [neighbour, stranger] = [pod('n', 'neighbour'), pod('other', 'stranger')];
const View = Pods.select('spec', 'metadata.labels');

const stop = new AbortController();
const writes = [];
const reconciled = new Set();
let watch, manager, running, context;

const server = createServer(({ method, url }, reply) => {
  reply.setHeader('content-type', 'application/json');
  if (url.includes('watch=')) (watch = reply).flushHeaders();
  else if (url === '/api') reply.end('{}');
  else if (method === 'GET') {
    reply.end(json({ metadata: { resourceVersion: '9' }, items: [odd, neighbour, stranger] }));
  } else {
    writes.push(`${method} ${url.split('?')[0]}`);
    reply.writeHead(403).end('{"message":"sent"}');
  }
});
const send = (type, object) => watch.write(`${json({ type, object })}\n`);

/** Resolves to the error of a request that a reconcile makes. */
const failureOf = (request) =>
  new Promise((resolve) => {
    const reconcile = (_, { api }) => request(api).then(resolve, (error) => resolve(error.message));
    context.queue({ name: 'requests', reconcile }).add('key');
  });

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const controller = defineController({
    name: 'tester',
    for: View,
    permissions: everything,
    maxBackoffMs: 50,
    setup: (term) => void (context = term),
    reconcile: ({ metadata }) => void reconciled.add(metadata.name),
  });
  manager = new Manager([controller], {
    kubeconfig: { server: `http://127.0.0.1:${server.address().port}`, user: {} },
    logger: createLogger({ write: () => undefined }),
    signal: stop.signal,
  });
  running = manager.run();
  await manager.started;
  await eventually(() => watch !== undefined);
});
afterAll(async () => {
  stop.abort();
  await running;
  server.close();
});

it('keeps the metadata of an object that was never readable, and names it in health', () => {
  expect(context.caches.primary.get(odd.metadata)).toEqual({ metadata: odd.metadata });
  expect(manager.status().problems).toMatchObject([
    { source: 'pods', message: expect.stringContaining('n/odd'), isContained: true },
  ]);
});

it('reconciles the others, and explains why not that one', async () => {
  await eventually(() =>
    expect(manager.explain(Pods, odd.metadata)[0].error).toContain('cannot decode n/odd'),
  );
  await eventually(() => expect([...reconciled].sort()).toEqual(['neighbour', 'stranger']));
});

it.each([
  ['a delete of it', (api) => api.delete(View, odd)],
  ['an eviction of it', (api) => api.evict(odd)],
  ['an update, which would erase it', (api) => api.update(Pods, { metadata: odd.metadata })],
  ['a delete beside it', (api) => api.delete(View, neighbour)],
  ['a live list, which must not show it as absent', (api) => api.list(View, { namespace: 'n' })],
])('refuses %s', async (_, request) => {
  expect(await failureOf(request)).toContain('cannot decode n/odd');
  expect(writes).toEqual([]);
});

it.each([
  ['a patch beside it', (api) => api.patch(View, neighbour, {})],
  ['a delete in another namespace', (api) => api.delete(View, stranger)],
])('sends %s', async (_, request) => {
  expect(await failureOf(request)).toBe('sent');
});

it('deletes nothing on the last readable copy of an object, until it can be read again', async () => {
  const { problems } = manager.status();
  send('MODIFIED', pod('other', 'stranger', 'TOO_DEEP', '10'));
  await eventually(() => manager.status().problems.length > problems.length);
  expect(context.caches.primary.get(stranger.metadata)).toEqual(stranger);
  expect(await failureOf((api) => api.evict(stranger))).toContain('cannot decode other/stranger');

  send('MODIFIED', pod('other', 'stranger', {}, '11'));
  send('MODIFIED', pod('n', 'odd', {}, '12'));
  await eventually(() => reconciled.has('odd'));
  expect(manager.status().problems).toEqual([]);
  expect(await failureOf((api) => api.evict(stranger))).toBe('sent');
});

it('keeps the metadata of one that a watch adds', async () => {
  const { metadata } = pod('n', 'late', {}, '13');
  send('ADDED', { metadata, spec: 'TOO_DEEP' });
  await eventually(() => expect(context.caches.primary.get(metadata)).toEqual({ metadata }));
});
