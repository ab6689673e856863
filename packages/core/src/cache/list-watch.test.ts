import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { ConfigMaps } from '../api/built-in.js';
import { Rest } from '../client/rest.js';
import { MAX_NESTING } from '../codec/codec.js';
import { createLogger } from '../telemetry/logger.js';
import { userCredentials } from '../transport/credentials.js';
import { Transport } from '../transport/transport.js';
import { ListWatch } from './list-watch.js';

// A scripted server, for answers that a real apiserver gives only at sizes or moments out of a test's reach.
const item = (name, resourceVersion = '1', data = {}) => ({
  metadata: { namespace: 'n', name, uid: name, resourceVersion },
  data,
});
const list = (items, metadata = {}) => [
  200,
  { metadata: { resourceVersion: '9', ...metadata }, items },
];
const TOO_DEEP = '['.repeat(MAX_NESTING) + ']'.repeat(MAX_NESTING);
const json = (value) => JSON.stringify(value).replaceAll('"TOO_DEEP"', TOO_DEEP);

const scripted = (onList, body) => async () => {
  const s = { lists: [], watches: [], logs: [], store: new Map(), cursor: '', nowMs: 0 };
  const server = createServer(({ url }, reply) => {
    const query = new URL(url, 'http://server').searchParams;
    reply.setHeader('content-type', 'application/json');
    if (query.has('watch')) {
      reply.flushHeaders();
      s.watches.push(reply);
      return;
    }
    s.lists.push(Object.fromEntries(query));
    const [code, answer] = onList(query, s);
    reply.writeHead(code).end(json(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = { server: `http://127.0.0.1:${server.address().port}`, user: {} };
  const transport = new Transport(config);
  const sink = {
    cursor: () => s.cursor,
    needsList: () => false,
    gatherMs: () => 0,
    get: ({ name }) => s.store.get(name),
    async replace(scan) {
      const store = new Map();
      s.cursor = await scan((object) => store.set(object.metadata.name, object));
      s.store = store;
    },
    apply({ type, object, resourceVersion = object.metadata.resourceVersion }) {
      s.cursor = resourceVersion;
      if (type === 'DELETED') s.store.delete(object.metadata.name);
      else if (object) s.store.set(object.metadata.name, object);
    },
  };
  s.source = new ListWatch(ConfigMaps.select('data'), sink, {
    rest: new Rest({ transport, credentials: userCredentials(config), userAgent: 'test' }),
    logger: createLogger({ format: 'json', write: (line) => s.logs.push(JSON.parse(line)) }),
    clock: { monotonic: () => s.nowMs },
  });
  s.watching = (count) => eventually(() => s.watches[count - 1] ?? false);
  const stop = new AbortController();
  const running = s.source.run(stop.signal);
  try {
    await body(s);
  } finally {
    stop.abort();
    await running;
    transport.close();
    server.close();
  }
};

it.concurrent(
  'keeps the pages that it has when a later one gets a 429',
  scripted(
    (query, { lists }) => {
      if (!query.has('continue')) return list([item('a')], { continue: 'more' });
      return lists.length < 4 ? [429, {}] : list([item('b')]);
    },
    async (s) => {
      await s.watching(1);
      expect(s.lists.map((query) => query.continue)).toEqual([undefined, 'more', 'more', 'more']);
      expect([...s.store.keys()]).toEqual(['a', 'b']);
    },
  ),
);

it.concurrent(
  'asks for everything at once when its continue token keeps expiring',
  scripted(
    (query) => {
      if (query.has('continue')) return [410, {}];
      return query.has('limit') ? list([item('gone')], { continue: 'more' }) : list([item('a')]);
    },
    async (s) => {
      await s.watching(1);
      expect([...s.store.keys()]).toEqual(['a']);
    },
  ),
);

it.concurrent(
  'warns of 429s once they have lasted',
  scripted(
    () => [429, { message: 'slow down' }],
    async (s) => {
      await eventually(() => s.lists.length >= 2);
      expect(s.logs).toEqual([]);
      s.nowMs = 60_000;
      await eventually(() => expect(s.logs).toMatchObject([{ level: 'warn', error: 'slow down' }]));
    },
  ),
);

for (const [version, limits] of [
  ['9', ['500', '1']],
  ['5', ['500', '1', '500']],
]) {
  it.concurrent(
    `checks a silent watch that resumed from 9 on a server at ${version}`,
    scripted(
      (_, { watches }) => list([], watches.length > 0 ? { resourceVersion: version } : {}),
      async (s) => {
        (await s.watching(1)).end();
        await eventually(() => !s.source.isConfirmed);
        await eventually(() => s.source.isConfirmed);
        expect([s.cursor, s.lists.map(({ limit }) => limit)]).toEqual([version, limits]);
      },
    ),
  );
}

it.concurrent(
  'keeps what it had of an object that it cannot decode, and names it until it goes',
  scripted(
    (_, { lists }) => list([item('odd', '1', lists.length > 1 ? 'TOO_DEEP' : { a: 'b' })]),
    async (s) => {
      const send = (watch, type, object) => watch.write(`${json({ type, object })}\n`);
      const first = await s.watching(1);
      send(first, 'MODIFIED', item('odd', '10', 'TOO_DEEP'));
      send(first, 'ADDED', item('next', '11'));
      await eventually(() => s.store.has('next'));
      s.source.distrust();
      const second = await s.watching(2);
      expect([...s.store.values()]).toEqual([item('odd', '1', { a: 'b' })]);
      expect(s.source.unreadable.messages).toEqual([expect.stringContaining('n/odd')]);
      expect(s.logs).toMatchObject([{ level: 'warn', key: 'n/odd' }]);
      send(second, 'DELETED', item('odd', '12', 'TOO_DEEP'));
      await eventually(() => s.store.size === 0);
      expect([s.cursor, s.source.unreadable.messages]).toEqual(['12', []]);
    },
  ),
);
