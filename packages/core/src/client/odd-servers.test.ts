import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, expect, it } from '@jest/globals';
import { connect, defineResource } from '../index.js';

// No apiserver gives these answers on demand, but an aggregated API may.
const Things = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Thing',
  plural: 'things',
  namespaced: true,
});
const at = { namespace: 'n', name: 'a' };
const thing = (name) => ({ metadata: { namespace: 'n', name, uid: name } });
const list = (names, metadata = {}) => [200, { metadata, items: names.map(thing) }];
const BARE_404 = [404, { kind: 'Status', reason: 'NotFound', code: 404 }];
const NO_ITEMS = [200, { kind: 'ThingList', metadata: {} }];

let stop;
afterEach(() => stop());

async function clientOf(answer) {
  const server = createServer(({ url }, reply) => {
    const [code, body] = answer(new URL(url, 'http://server'));
    reply.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = await connect({ server: `http://127.0.0.1:${server.address().port}`, env: {} });
  stop = () => {
    client.close();
    server.close();
  };
  return client;
}

const listing = (answer) =>
  clientOf((url) => (url.pathname.endsWith('/things') ? answer(url.searchParams) : BARE_404));

it('takes a list without items for an empty one', async () => {
  expect((await (await listing(() => NO_ITEMS)).list(Things)).items).toEqual([]);
});

it.each([
  ['is empty', () => NO_ITEMS],
  ['ignores the selector', () => list(['b'])],
  ['refuses selectors', (query) => (query.has('fieldSelector') ? [400, {}] : list(['b']))],
])('takes a 404 without details for absence if the list %s', async (_, answer) => {
  const client = await listing(answer);
  expect([await client.get(Things, at), await client.delete(Things, at)]).toEqual([
    undefined,
    false,
  ]);
});

it.each([
  ['is not served either', () => BARE_404],
  ['is forbidden', () => [403, {}]],
  ['has the object', () => list(['a'])],
  ['is incomplete', () => list(['b'], { continue: 'more' })],
])('does not take a 404 without details for absence if the list %s', async (_, answer) => {
  await expect((await listing(answer)).get(Things, at)).rejects.toMatchObject({ code: 404 });
});

it('finishes a list whose continue token always expires, and gives each object once', async () => {
  const client = await listing((query) => {
    if (query.has('continue')) return [410, { reason: 'Expired' }];
    return query.has('limit') ? list(['a', 'gone'], { continue: 'more' }) : list(['a', 'b']);
  });
  expect((await client.list(Things)).items).toMatchObject([thing('a'), thing('b')]);
  const scanned = [];
  await client.scan(Things, {}, ({ metadata }) => scanned.push(metadata.name));
  expect(scanned).toEqual(['a', 'gone', 'b']);
});
