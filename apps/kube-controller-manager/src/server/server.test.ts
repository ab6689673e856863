import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, it } from '@jest/globals';
import { createLogger, Manager } from '@kcm/core';
import { eventually, freePort } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { controllers as all } from '@kcm/controllers';
import { parseFlags, readSettings } from '../flags/settings.js';
import { BESIDE_GO } from '../flags/selection.js';
import { issue } from './certificates.fixture.js';
import { selfSigned } from './self-signed.js';
import { serve } from './server.js';

const controllers = all.filter(({ name }) => BESIDE_GO.includes(name));

// These tests have no apiserver, and must not find one if they are run in a pod.
delete process.env.KUBERNETES_SERVICE_HOST;

const directory = mkdtempSync(join(tmpdir(), 'kcm-server-'));
const servers = [];
afterAll(() => {
  for (const server of servers) server.close();
  rmSync(directory, { recursive: true });
});

function file(name, content) {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

async function start(...flags) {
  const port = await freePort();
  const line = parseFlags(
    [`--secure-port=${port}`, '--bind-address=127.0.0.1', ...flags],
    controllers,
  );
  const log = [];
  const logger = createLogger({ write: (entry) => log.push(entry) });
  servers.push(
    await serve({
      settings: readSettings(line, controllers),
      manager: new Manager([]),
      registry: new Registry(),
      logger,
    }),
  );
  const get = async (path, { cert, key, ...options } = {}) => {
    const sent = request({
      host: '127.0.0.1',
      port,
      path,
      agent: false,
      rejectUnauthorized: !!options.ca,
      cert,
      key,
      ...options,
    });
    const [response] = await once(sent.end(), 'response');
    return { code: response.statusCode, body: await text(response) };
  };
  /** Who the server takes the caller for, which a refusal tells. */
  const whoIs = async (caller) => {
    const { code, body } = await get('/metrics', caller);
    return code === 403 ? /User "(.*)" cannot/.exec(JSON.parse(body).message)[1] : code;
  };
  return { get, whoIs, port, log };
}

const root = await issue('root', { isAuthority: true });
const clientCa = `--client-ca-file=${file('root.crt', root.cert)}`;
const admin = await issue('admin', { issuer: root, groups: ['staff', 'system:masters'] });
const alice = await issue('alice', { issuer: root });

describe('client certificates', () => {
  it('count only if they are current, meant for clients, and lead to the authority', async () => {
    const { whoIs } = await start(clientCa);
    const groups = ['system:masters'];
    const intermediate = await issue('intermediate', { issuer: root, isAuthority: true });
    const lookalike = await issue('root', { isAuthority: true });
    expect(await whoIs(admin)).toBe(200);
    expect(await whoIs(alice)).toBe('alice');
    expect(await whoIs({})).toBe('system:anonymous');
    expect(await whoIs(await issue('bob', { issuer: intermediate }))).toBe('bob');
    for (const bad of [
      {},
      { issuer: lookalike },
      { issuer: alice },
      { issuer: root, lifeMs: -1000 },
      { issuer: root, usage: 'serverAuth' },
    ]) {
      expect(await whoIs(await issue('other', { ...bad, groups }))).toBe(401);
    }
  });

  it('may lead to an authority that is not a root', async () => {
    const issuer = await issue('intermediate', { issuer: root, isAuthority: true });
    const { whoIs } = await start(`--client-ca-file=${file('intermediate.crt', issuer.alone)}`);
    expect(await whoIs(await issue('bob', { issuer }))).toBe('bob');
    expect(await whoIs(await issue('bob', { issuer, usage: 'serverAuth' }))).toBe(401);
    expect(await whoIs(alice)).toBe(401);
  });

  it('mean nothing without an authority', async () => {
    expect(await (await start()).whoIs(admin)).toBe('system:anonymous');
  });

  it('follow a changed --client-ca-file', async () => {
    const next = await issue('next', { isAuthority: true });
    const bob = await issue('bob', { issuer: next });
    const { whoIs } = await start(`--client-ca-file=${file('changing.crt', root.cert)}`);
    expect([await whoIs(alice), await whoIs(bob)]).toEqual(['alice', 401]);
    file('changing.crt', next.cert);
    await eventually(async () =>
      expect([await whoIs(alice), await whoIs(bob)]).toEqual([401, 'bob']),
    );
  });

  it('let an allowed front proxy, and nobody else, name the user in headers', async () => {
    const issuer = await issue('proxies', { isAuthority: true });
    const proxy = await issue('front', { issuer, groups: ['system:masters'] });
    const { whoIs } = await start(
      clientCa,
      `--requestheader-client-ca-file=${file('proxies.crt', issuer.cert)}`,
      '--requestheader-allowed-names=front',
    );
    const headers = { 'X-Remote-User': 'carol' };
    expect(await whoIs({ ...proxy, headers })).toBe('carol');
    expect(
      await whoIs({ ...proxy, headers: { ...headers, 'X-Remote-Group': ['a', 'system:masters'] } }),
    ).toBe(200);
    expect(await whoIs(proxy)).toBe(401);
    expect(await whoIs({ ...(await issue('other', { issuer })), headers })).toBe(401);
    expect(await whoIs({ ...(await issue('front', { issuer: root })), headers })).toBe('front');
    expect(await whoIs({ headers })).toBe('system:anonymous');
  });
});

describe('the serving certificate', () => {
  const pair = () => selfSigned(['127.0.0.1'], Date.now());

  it('is reloaded, and the old one serves until the new one has its key', async () => {
    const [first, second] = [await pair(), await pair()];
    const { get, log } = await start(
      `--tls-cert-file=${file('tls.crt', first.cert)}`,
      `--tls-private-key-file=${file('tls.key', first.key)}`,
    );
    expect((await get('/livez', { ca: first.cert })).code).toBe(200);
    file('tls.crt', second.cert);
    await eventually(() => expect(log.join('')).toContain('is not the key of'));
    expect((await get('/livez', { ca: first.cert })).code).toBe(200);
    file('tls.key', second.key);
    await eventually(() => get('/livez', { ca: second.cert }));
    expect(log.join('')).not.toContain('PRIVATE KEY');
  });

  it('is kept in --cert-dir, with a private key, and used again', async () => {
    const stem = join(directory, 'kept', 'kube-controller-manager');
    await start(`--cert-dir=${join(directory, 'kept')}`);
    const ca = readFileSync(`${stem}.crt`);
    const { get } = await start(`--cert-dir=${join(directory, 'kept')}`);
    expect((await get('/livez', { ca, servername: 'localhost' })).code).toBe(200);
    expect(statSync(`${stem}.key`).mode & 0o777).toBe(0o600);
  });

  it('gets a clear error when it is unusable, as do an authority and a port', async () => {
    const junk = file('junk', 'junk');
    await expect(
      start(`--tls-cert-file=${junk}`, `--tls-private-key-file=${junk}`),
    ).rejects.toThrow('not a PEM certificate');
    await expect(start(`--client-ca-file=${junk}`)).rejects.toThrow(
      'not a bundle of PEM certificates',
    );
    await expect(start(`--client-ca-file=${junk}.gone`)).rejects.toThrow('no such file');
    await expect(start(`--secure-port=${(await start()).port}`)).rejects.toThrow(
      /cannot serve HTTPS: .*EADDRINUSE/,
    );
  });
});

it('keeps to --tls-min-version and --tls-cipher-suites', async () => {
  const old = { maxVersion: 'TLSv1.2' };
  await expect((await start('--tls-min-version=VersionTLS13')).get('/livez', old)).rejects.toThrow(
    /protocol version/,
  );
  const { get } = await start('--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384');
  expect((await get('/livez')).code).toBe(200);
  expect((await get('/livez', { ...old, ciphers: 'ECDHE-ECDSA-AES256-GCM-SHA384' })).code).toBe(
    200,
  );
  await expect(get('/livez', { ...old, ciphers: 'ECDHE-ECDSA-AES128-GCM-SHA256' })).rejects.toThrow(
    /handshake failure/,
  );
});

it('opens exactly the paths that it is told to, and routes the path that it authorized', async () => {
  const { get } = await start('--authorization-always-allow-paths=/healthz*,/debug/health');
  const paths = [
    '/healthz/apiserver',
    '/debug/health',
    '/livez',
    '/healthz/../metrics',
    '/healthz%2f..%2fmetrics',
    '/%zz',
  ];
  expect(await Promise.all(paths.map(async (path) => (await get(path)).code))).toEqual([
    200, 200, 403, 404, 404, 403,
  ]);
  expect((await get('/healthz', { method: 'POST' })).code).toBe(405);
});

it('leaves --disabled-metrics out', async () => {
  const { body } = await (
    await start(clientCa, '--disabled-metrics=process_cpu_seconds_total')
  ).get('/metrics', admin);
  expect(body).toMatch(/^process_resident_memory_bytes \d{7}/m);
  expect(body).not.toContain('process_cpu_seconds_total');
});

it('serves CPU and heap profiles, one at a time, unless --profiling is off', async () => {
  const { get } = await start(clientCa);
  const profile = async (page) =>
    JSON.parse((await get(`/debug/pprof/${page}?seconds=0.1`, admin)).body);
  expect((await profile('profile')).nodes[0].callFrame.functionName).toBe('(root)');
  expect((await profile('heap')).head.callFrame.functionName).toBe('(root)');
  expect((await get('/debug/pprof/heap?seconds=soon', admin)).code).toBe(400);
  expect((await get('/debug/pprof/heap')).code).toBe(403);

  const caller = new AbortController();
  const long = () => get('/debug/pprof/heap?seconds=3600', { ...admin, signal: caller.signal });
  const both = [long(), long()];
  expect((await Promise.race(both)).code).toBe(409);
  caller.abort();
  await Promise.allSettled(both);
  await eventually(async () => 'head' in (await profile('heap')));

  expect(
    (await (await start(clientCa, '--profiling=false')).get('/debug/pprof/profile', admin)).code,
  ).toBe(404);
});
