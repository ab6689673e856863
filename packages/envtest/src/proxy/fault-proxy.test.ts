import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { ConfigMaps, connect, Namespaces } from '@kcm/core';
import { loginIn } from '../control-plane/kubeconfig.js';
import { consistently, eventually, startCluster } from '../index.js';

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

async function setUp() {
  const proxy = await cluster.proxy({ kubeconfig: cluster.kubeconfig });
  const client = await connect({ kubeconfig: proxy.kubeconfig, env: {} });
  const namespace = await cluster.namespace();
  const draft = (name) => ({ metadata: { namespace, name }, data: { text: 'größe 日本' } });
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  const { token } = await loginIn(cluster.kubeconfig);
  return {
    proxy,
    client,
    namespace,
    path,
    create: (name) => client.create(ConfigMaps, draft(name)),
    createDirectly: (name) => cluster.client.create(ConfigMaps, draft(name)),
    stored: (name) => cluster.client.get(ConfigMaps, { namespace, name }),
    async watch() {
      const { resourceVersion } = await client.list(ConfigMaps, { namespace });
      const watch = { names: [], isOpen: false };
      const onOpen = () => (watch.isOpen = true);
      const options = { resourceVersion, namespace, signal: new AbortController().signal, onOpen };
      watch.ended = client
        .watch(
          ConfigMaps,
          options,
          ({ object }) => object && watch.names.push(object.metadata.name),
        )
        .catch((error) => error);
      await eventually(() => watch.isOpen);
      return watch;
    },
    raw() {
      const session = connectHttp2(proxy.server, { ca: cluster.tls.ca }).on('error', () => {});
      const get = (query = '', headers = {}) =>
        session.request({ ':path': path + query, authorization: `Bearer ${token}`, ...headers });
      return { session, get };
    },
  };
}

describe('the fault proxy', () => {
  it.concurrent('passes requests on and records them', async () => {
    const { proxy, client, create, namespace } = await setUp();
    await create('a');
    await client.delete(ConfigMaps, { namespace, name: 'a' });
    expect(proxy.matching({ resource: 'configmaps' })).toMatchObject([
      { verb: 'create', namespace, name: 'a', code: 201, body: { kind: 'ConfigMap' } },
      { verb: 'delete', namespace, name: 'a', code: 200 },
    ]);
    expect(proxy.requests[0].headers).not.toHaveProperty('authorization');
  });

  it.concurrent('serves kubectl and a user who has a certificate', async () => {
    const proxy = await cluster.proxy({ kubeconfig: (await cluster.user('ada')).kubeconfig });
    const output = await cluster.kubectl(`--kubeconfig=${proxy.kubeconfig}`, 'auth', 'whoami');
    expect(output).toMatch(/Username +ada/);
  });

  it.concurrent.each([401, 403, 429, 500, 503])('refuses with %i', async (code) => {
    const { proxy, client, path, stored, create } = await setUp();
    const undo = proxy.inject({ verb: 'create' }, { type: 'refuse', code });
    const body = { metadata: { name: 'a' } };
    const error = await client
      .request({ method: 'POST', path, body, retry: false })
      .catch((e) => e);
    expect([error.code, error.retryAfterMs]).toEqual([code, code === 429 ? 1000 : undefined]);
    expect(await stored('a')).toBeUndefined();
    undo();
    await create('a');
  });

  it.concurrent('strikes only what matches, as many times as asked', async () => {
    const { proxy, create } = await setUp();
    const undo = proxy.inject({ name: ['b', 'c'] }, { type: 'refuse', code: 500, times: 1 });
    await create('a');
    await expect(create('b')).rejects.toMatchObject({ code: 500 });
    await create('c');
    expect(undo.hits).toBe(1);
    expect(() => proxy.inject({ kind: 'Pod' }, { type: 'cut' })).toThrow('cannot match on kind');
  });

  it.concurrent.each([
    ['timeout', { code: 504, reason: 'Timeout' }],
    ['cut', { sent: true }],
  ])('carries out a write that it reports as a %s', async (type, error) => {
    const { proxy, create, stored } = await setUp();
    proxy.inject(({ verb }) => verb === 'create', { type });
    await expect(create('a')).rejects.toMatchObject(error);
    expect(await stored('a')).toBeDefined();
  });

  it.concurrent('holds a reply past its own watch event', async () => {
    const { proxy, create, watch } = await setUp();
    const { names } = await watch();
    const release = proxy.inject({ verb: 'create' }, { type: 'hold' });
    let answered = false;
    const creating = create('a').then(() => (answered = true));
    await eventually(() => names.includes('a'));
    await consistently(() => !answered, { forMs: 200 });
    release();
    await creating;
  });

  it.concurrent('stalls a write and lands it after the client gave up', async () => {
    const { proxy, client, path, stored } = await setUp();
    const release = proxy.inject({ verb: 'create' }, { type: 'stall' });
    const body = { metadata: { name: 'a' } };
    const writing = client.request({ method: 'POST', path, body }).catch((error) => error);
    await eventually(() => release.hits === 1);
    client.close();
    await writing;
    expect(await stored('a')).toBeUndefined();
    release();
    await eventually(async () => Boolean(await stored('a')));
  });

  it.concurrent('lets go by itself after forMs', async () => {
    const { proxy, create } = await setUp();
    proxy.inject({}, { type: 'hold', forMs: 300 });
    const startedAt = performance.now();
    await create('a');
    expect(performance.now() - startedAt).toBeGreaterThan(290);
  });

  it.concurrent('holds one open watch and then delivers all that it missed', async () => {
    const { proxy, createDirectly, watch } = await setUp();
    const [held, free] = [await watch(), await watch()];
    proxy.inject({ verb: 'watch' }, { type: 'hold', times: 1 });
    await createDirectly('a');
    await createDirectly('b');
    await eventually(() => free.names.length === 2);
    await consistently(() => held.names.length === 0, { forMs: 200 });
    proxy.heal();
    await eventually(() => expect(held.names).toEqual(['a', 'b']));
  });

  it.concurrent.each([
    ['cut', { sent: true }],
    ['expire', { code: 410, reason: 'Expired' }],
  ])('can %s a held watch, and its events are lost', async (type, error) => {
    const { proxy, createDirectly, watch } = await setUp();
    const { ended, names } = await watch();
    proxy.inject({ verb: 'watch' }, { type: 'hold' });
    await createDirectly('a');
    proxy.inject({ verb: 'watch' }, { type });
    expect(await ended).toMatchObject(error);
    expect(names).toEqual([]);
  });

  it.concurrent('expires a protobuf watch with a protobuf event', async () => {
    const { proxy, raw, createDirectly } = await setUp();
    await createDirectly('a');
    const accept = 'application/vnd.kubernetes.protobuf';
    const stream = raw().get('?watch=true&resourceVersion=0', { accept });
    await once(stream, 'readable');
    proxy.inject({ verb: 'watch' }, { type: 'expire' });
    const bytes = await buffer(stream);
    const last = bytes.subarray(4 + bytes.readUInt32BE());
    expect(last.readUInt32BE()).toBe(last.length - 4);
    expect(last.toString('latin1')).toMatch(/ERROR.*k8s\0.*v1.*Status.*Failure.*Expired/s);
    expect(last.toString('hex')).toMatch(/309a03$/);
  });

  it.concurrent('truncates a body and a watch event', async () => {
    const { proxy, raw, createDirectly, watch } = await setUp();
    const { ended, names } = await watch();
    proxy.inject({ verb: 'list' }, { type: 'truncate', bytes: 8 });
    proxy.inject({ verb: 'watch' }, { type: 'truncate' });
    expect(String(await buffer(raw().get()))).toBe('{"kind":');
    await createDirectly('a');
    expect(await ended).toBeInstanceOf(Error);
    expect(names).toEqual([]);
  });

  it.concurrent('splits a reply without changing it', async () => {
    const { proxy, raw, createDirectly } = await setUp();
    const made = await createDirectly('a');
    proxy.inject({}, { type: 'split', bytes: 1 });
    const stream = raw().get('/a');
    const pieces = [];
    await once(
      stream.on('data', (piece) => pieces.push(piece)),
      'end',
    );
    expect(JSON.parse(Buffer.concat(pieces))).toMatchObject(made);
    expect(Math.max(...pieces.map(({ length }) => length))).toBe(1);
  });

  it.concurrent('sends GOAWAY and still answers', async () => {
    const { proxy, raw } = await setUp();
    const { session, get } = raw();
    proxy.inject({}, { type: 'goaway' });
    const [body] = await Promise.all([buffer(get()), once(session, 'goaway')]);
    expect(JSON.parse(body).kind).toBe('ConfigMapList');
  });

  it.concurrent('silences one connection, even to PINGs, with the socket open', async () => {
    const { proxy, raw, client } = await setUp();
    const { session, get } = raw();
    await once(
      get('?watch=true&resourceVersion=0').on('error', () => {}),
      'response',
    );
    const undo = proxy.inject({}, { type: 'silence', times: 1 });
    let answered = false;
    session.ping(() => (answered = true));
    await client.list(Namespaces);
    await consistently(() => !answered && !session.closed && !session.destroyed, { forMs: 300 });
    undo();
    await eventually(() => answered);
  });

  it.concurrent('ends its watches when it closes', async () => {
    const { proxy, watch } = await setUp();
    const { ended } = await watch();
    await proxy.close();
    await ended;
    await eventually(() => proxy.requests.every(({ open }) => !open));
  });
});
