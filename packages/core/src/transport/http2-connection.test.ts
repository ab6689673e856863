import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, it, jest } from '@jest/globals';
import { ConfigMaps } from '../api/built-in.js';
import { readBody } from '../client/body.js';
import { useCluster } from '../rig.fixture.js';
import { LightSignal } from '../time/light-signal.js';
import { Http2Connection } from './http2-connection.js';
import { loadKubeconfig } from './kubeconfig.js';
import { Transport } from './transport.js';

const rig = useCluster();

// What follows the end of a body runs inside the parser. Rounds give corrupted memory a chance to show.
it.each([
  ['is closed', ({ transport }) => transport.close()],
  ['has its requests aborted', ({ signal }) => signal.abort(new Error('stopped'))],
])('lets the parser return first when it %s as an answer ends', async (_, end) => {
  const config = await loadKubeconfig({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  const headers = { authorization: `Bearer ${config.user.token.text}` };
  for (let round = 0; round < 30; round++) {
    const transport = new Transport(config);
    const signal = new LightSignal();
    const get = (path) => transport.send({ method: 'GET', path, headers, signal });
    const watch = await get('/api/v1/limitranges?watch=true&resourceVersion=0');
    expect(watch.status).toBe(200);
    await readBody((await get('/version')).body);
    end({ transport, signal });
    expect(watch.body.destroyed).toBe(false);
    await once(watch.body, 'close').catch(() => undefined);
    expect(watch.body.destroyed).toBe(true);
    transport.close();
  }
});

it('notices a reset that Node does not report, without waiting for a ping', async () => {
  const config = await loadKubeconfig({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  const relay = createServer((socket) => {
    const upstream = connect(Number(new URL(config.server).port), '127.0.0.1');
    for (const end of [socket, upstream]) end.on('error', () => end.destroy());
    socket.pipe(upstream).pipe(socket);
    socket.once('close', () => upstream.destroy());
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  const [accepted, opened] = [once(relay, 'connection'), jest.spyOn(Http2Connection, 'open')];
  const server = `https://127.0.0.1:${relay.address().port}`;
  const { body } = await new Transport({ ...config, server }, 3_600_000).send({
    method: 'GET',
    path: '/api/v1/limitranges?watch=true&resourceVersion=0',
    headers: { authorization: `Bearer ${config.user.token.text}` },
    signal: new LightSignal(),
  });
  const reading = readBody(body);

  // As Node leaves the socket after a write that failed, which takes a race to bring about.
  opened.mock.calls[0][1]._handle.readStop();
  (await accepted)[0].resetAndDestroy();
  await expect(reading).rejects.toThrow(/reset/i);
  relay.close();
});

it('moves to a new connection before the stream ids of one are used up', async () => {
  const config = await loadKubeconfig({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  const transport = new Transport(config);
  const headers = { authorization: `Bearer ${config.user.token.text}` };
  const get = async () => {
    const request = { method: 'GET', path: '/version', headers, signal: new LightSignal() };
    const { body } = await transport.send(request);
    const { session } = body;
    await readBody(body);
    return session;
  };
  const first = await get();
  first.setNextStreamID(2 ** 31 - 3);
  const sessions = [await get(), await get(), await get(), await get()];
  expect(sessions.map((session) => session === first)).toEqual([true, false, false, false]);
  transport.close();
});

it('keeps nothing of a request on its stream once that has closed', async () => {
  const config = await loadKubeconfig({ kubeconfig: rig.cluster.kubeconfig, env: {} });
  const transport = new Transport(config);
  const signal = new LightSignal();
  const { body } = await transport.send({ method: 'GET', path: '/version', headers: {}, signal });
  await Promise.all([readBody(body), once(body, 'close')]);
  expect(body.eventNames()).toEqual(['error']);
  expect(body.listenerCount('error')).toBe(1);
  transport.close();
});

it.each([
  ['keeps up', 0],
  // Longer than a time slice, so that the stream is paused.
  ['falls behind', 15],
])("keeps a gathering watch's window open when its reader %s", async (_, stallMs) => {
  const { client } = rig.cluster;
  const namespace = await rig.cluster.namespace();
  const { resourceVersion } = await client.list(ConfigMaps, { namespace });
  // Together they fill the stream's window three times.
  const data = { text: 'x'.repeat(20_000) };
  const names = Array.from({ length: 160 }, (_, i) => `map-${i}`);
  const seen = [];
  const done = new AbortController();
  const options = { namespace, resourceVersion, signal: done.signal, gatherMs: () => 200 };
  const watching = client.watch(ConfigMaps, options, ({ object }) => {
    if (!object) return;
    if (seen.length % 10 === 5)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stallMs);
    if (seen.push(object.metadata.name) === names.length) done.abort(new Error('all seen'));
  });
  const ended = expect(watching).rejects.toThrow('all seen');
  for (const name of names)
    await client.create(ConfigMaps, { metadata: { namespace, name }, data });
  await ended;
  expect(seen).toEqual(names);
});
