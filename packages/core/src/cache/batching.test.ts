import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, beforeEach, expect, it, jest } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { ConfigMaps } from '../api/built-in.js';
import { Rest } from '../client/rest.js';
import { createLogger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { userCredentials } from '../transport/credentials.js';
import { Transport } from '../transport/transport.js';
import { Batching } from './batching.js';
import { Informer } from './informer.js';

const view = ConfigMaps.select('data');
const item = (version, value) => ({
  metadata: { namespace: 'n', name: 'a', uid: 'a', resourceVersion: `${version}` },
  data: { value },
});

let informer, watch, version, timers, stop;

// The server is scripted, since the test must decide which events arrive together.
beforeEach(async () => {
  [watch, version] = [undefined, 1];
  const server = createServer(({ url }, reply) => {
    reply.setHeader('content-type', 'application/json');
    if (url.includes('watch=')) (watch = reply).flushHeaders();
    else reply.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items: [item(1, 'old')] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = { server: `http://127.0.0.1:${server.address().port}`, user: {} };
  const transport = new Transport(config);
  const rest = new Rest({ transport, credentials: userCredentials(config), userAgent: 'test' });
  informer = new Informer(view, { rest, logger: createLogger(), metrics: new Metrics() });
  const life = new AbortController();
  const running = informer.run(life.signal);
  await eventually(() => watch !== undefined);
  await informer.subscribers.add(view.shape, () => undefined, life.signal, []);
  timers = jest.spyOn(globalThis, 'setTimeout');
  stop = async () => {
    timers.mockRestore();
    life.abort();
    await running;
    transport.close();
    server.close();
  };
});
afterEach(() => stop());

/** Sends some versions of the object, and tells whether the watch then pauses to gather more. */
async function gathersAfter(count, value = 'old') {
  timers.mockClear();
  const event = () => `${JSON.stringify({ type: 'MODIFIED', object: item(++version, value) })}\n`;
  watch.write(Array.from({ length: count }, event).join(''));
  await eventually(() => informer.cursor === `${version}`);
  return timers.mock.calls.some(
    ([callback, delayMs]) => callback.name === 'decode' && delayMs === 50,
  );
}

it('decodes in batches after 100 events that wake no listener, until one does', async () => {
  expect(await gathersAfter(99)).toBe(false);
  expect(await gathersAfter(1)).toBe(true);
  expect(await gathersAfter(1)).toBe(true);
  expect(await gathersAfter(1, 'new')).toBe(false);
  expect(await gathersAfter(99, 'new')).toBe(false);
});

it('does not while a write waits to be seen', async () => {
  void informer.until({ namespace: 'n', name: 'b' }, Boolean);
  expect(await gathersAfter(150)).toBe(false);
});

it.each([
  ['waits for more while events come thick and fast', 10, 40],
  ['does not at 40 a second', 25.1, 0],
])('%s', (_name, everyMs, gatherMs) => {
  const batching = new Batching();
  for (let at = 0; at < 1000; at += everyMs) batching.note(true, at);
  expect(batching.gatherMs(true)).toBe(gatherMs);
  batching.note(true, 1300);
  expect(batching.gatherMs(true)).toBe(0);
});

it.each([
  [99, 0],
  [100, 50],
  [499, 50],
  [500, 100],
])('after %i slow events that wake no listener, waits %i ms unless awaited', (events, gatherMs) => {
  const batching = new Batching();
  for (let i = 0; i < events; i++) batching.note(false, i * 1000);
  expect([batching.gatherMs(false), batching.gatherMs(true)]).toEqual([gatherMs, 0]);
  batching.note(true, events * 1000);
  expect(batching.gatherMs(false)).toBe(0);
});
