import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { Rest } from '../client/rest.js';
import { VirtualClock } from '../time/virtual-clock.js';
import { issue } from './certificates.fixture.js';
import { userCredentials } from './credentials.js';
import { Transport } from './transport.js';

const root = await issue('root');
const serving = await issue('server', { issuer: root, keyOf: root, ips: ['127.0.0.1'] });
const old = await issue('old', { issuer: root, ips: ['127.0.0.1'] });
const renewed = await issue('new', { issuer: root, ips: ['127.0.0.1'] });
const MINUTE_MS = 60_000;

let s;
beforeEach(async () => {
  const directory = mkdtempSync(join(tmpdir(), 'credentials-'));
  const write = (files) => {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  };
  write({ ca: root.cert, cert: old.cert, key: old.key });
  const [refused, dropped, sessions, problems] = [new Set(), new Set(), new Set(), []];
  const nameOn = (socket) => socket.getPeerCertificate().subject.CN;
  const tls = { cert: serving.cert, key: serving.key, ca: root.cert, requestCert: true };
  const server = createSecureServer(tls, ({ socket }, reply) => {
    reply.writeHead(refused.has(nameOn(socket)) ? 401 : 200).end(JSON.stringify(nameOn(socket)));
  });
  server.on('session', (session) => {
    sessions.add(session.once('close', () => sessions.delete(session)));
  });
  const [serve] = server.listeners('secureConnection');
  server.removeAllListeners('secureConnection').on('secureConnection', (socket) => {
    if (dropped.has(nameOn(socket))) socket.destroy();
    else serve.call(server, socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [ca, certificate, key] = ['ca', 'cert', 'key'].map((one) => ({
    file: join(directory, one),
  }));
  const url = `https://127.0.0.1:${server.address().port}`;
  const config = { server: url, ca, user: { certificate, key } };
  const [clock, transport] = [new VirtualClock(), new Transport(config)];
  const credentials = userCredentials(config, clock, (problem) => problems.push(problem));
  const rest = new Rest({ transport, credentials, userAgent: 'test' });
  const whoAfter = async (delayMs) => {
    await clock.advance(delayMs);
    return rest.json({ path: '/', retry: false });
  };
  s = { directory, write, refused, dropped, sessions, problems, server, transport, whoAfter };
  expect(await whoAfter(0)).toBe('old');
});
afterEach(() => {
  s.transport.close();
  s.server.close();
  rmSync(s.directory, { recursive: true });
});

it('keeps the old pair while the certificate is replaced ahead of its key', async () => {
  s.write({ cert: renewed.cert });
  expect(await s.whoAfter(MINUTE_MS)).toBe('old');
  expect(s.problems.at(-1)).toContain("the key is another's");
  s.write({ key: renewed.key });
  expect(await s.whoAfter(1000)).toBe('new');
  expect(s.problems.at(-1)).toBeUndefined();
});

it('keeps the old pair until the server takes the new, and then closes its connection', async () => {
  const [first] = s.sessions;
  s.refused.add('new');
  s.write({ cert: renewed.cert, key: renewed.key });
  expect([await s.whoAfter(MINUTE_MS), await s.whoAfter(MINUTE_MS)]).toEqual(['old', 'old']);
  expect(s.problems.at(-1)).toContain('refuses the new');
  expect(s.sessions).toContain(first);
  s.refused.clear();
  const closed = new Promise((resolve) => first.once('close', resolve));
  expect(await s.whoAfter(MINUTE_MS)).toBe('new');
  await closed;
});

it('stays on the old connection while a gateway hangs up on the new certificate', async () => {
  s.dropped.add('new');
  s.write({ cert: renewed.cert, key: renewed.key });
  expect(await s.whoAfter(MINUTE_MS)).toBe('old');
  s.dropped.clear();
  expect(await s.whoAfter(0)).toBe('new');
});

it('connects with the last authority while its file is half written', async () => {
  s.write({ ca: root.cert.slice(0, 100), cert: renewed.cert, key: renewed.key });
  expect(await s.whoAfter(MINUTE_MS)).toBe('new');
});
