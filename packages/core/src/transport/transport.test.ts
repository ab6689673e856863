import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer, request } from 'node:https';
import { connect as connectTcp, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { parse } from 'yaml';
import {
  ApiError,
  ConfigError,
  ConfigMaps,
  connect,
  Namespaces,
  preferredResources,
  ServiceAccounts,
} from '../index.js';
import { useCluster } from '../rig.fixture.js';

const rig = useCluster({ apiserverFlags: ['--http2-max-streams-per-connection=20'] });

function file(content, name = randomUUID()) {
  writeFileSync(join(rig.cluster.directory, name), content);
  return name;
}

async function clientOf(user, cluster = {}) {
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
    clusters: [
      {
        name: 'k',
        cluster: {
          server: rig.cluster.server,
          'certificate-authority': file(rig.cluster.tls.ca),
          ...cluster,
        },
      },
    ],
    users: [{ name: 'u', user }],
  };
  const client = await connect({
    kubeconfig: join(rig.cluster.directory, file(JSON.stringify(config))),
    env: {},
  });
  rig.cluster.defer(() => client.close());
  return client;
}

const userIn = (kubeconfig) => parse(readFileSync(kubeconfig, 'utf8')).users[0].user;
const admin = () => userIn(rig.cluster.kubeconfig);

async function whoAmI(client) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  return (
    await client.request({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body,
    })
  ).status.userInfo;
}

async function account() {
  const at = { namespace: await rig.cluster.namespace(), name: 'a' };
  await rig.cluster.client.create(ServiceAccounts, { metadata: at });
  const { status } = await rig.cluster.client.postSubresource(ServiceAccounts, at, 'token', {
    spec: {},
  });
  return { token: status.token, username: `system:serviceaccount:${at.namespace}:a` };
}

async function listening(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  rig.cluster.defer(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

function joinToApiserver(socket) {
  const upstream = connectTcp(Number(new URL(rig.cluster.server).port), '127.0.0.1');
  for (const end of [socket, upstream]) end.on('error', () => end.destroy());
  socket.pipe(upstream).pipe(socket);
}

describe('credentials', () => {
  it.concurrent('in a token file are read again when the old token is refused', async () => {
    const { token, username } = await account();
    const tokenFile = file('expired\n');
    const client = await clientOf({ tokenFile });
    await expect(whoAmI(client)).rejects.toMatchObject({ code: 401 });
    file(`${token}\r\n`, tokenFile);
    expect((await eventually(() => whoAmI(client), { timeoutMs: 30_000 })).username).toBe(username);
  });

  it.concurrent('in certificate files are read again when the old pair is refused', async () => {
    const renewed = userIn((await rig.cluster.user('renewed')).kubeconfig);
    // A serving certificate is no good for logging in.
    const files = {
      'client-certificate': file(rig.cluster.tls.cert),
      'client-key': file(rig.cluster.tls.key),
    };
    const client = await clientOf(files);
    await expect(whoAmI(client)).rejects.toMatchObject({ code: 401 });
    for (const [key, name] of Object.entries(files))
      file(Buffer.from(renewed[`${key}-data`], 'base64'), name);
    expect((await eventually(() => whoAmI(client), { timeoutMs: 30_000 })).username).toBe(
      'renewed',
    );
  });

  it.concurrent(
    'from a plugin are fetched once for many requests, and it is told of the cluster',
    async () => {
      const { token, username } = await account();
      const calls = join(rig.cluster.directory, file(''));
      const script = `fs.appendFileSync(process.argv[1], process.env.KUBERNETES_EXEC_INFO + '\\n');
      console.log(JSON.stringify({ status: { token: process.env.TOKEN } }))`;
      const client = await clientOf({
        exec: {
          apiVersion: 'client.authentication.k8s.io/v1',
          command: process.execPath,
          args: ['-e', script, calls],
          env: [{ name: 'TOKEN', value: token }],
          provideClusterInfo: true,
        },
      });
      expect(await Promise.all([1, 2, 3].map(() => whoAmI(client)))).toMatchObject(
        Array(3).fill({ username }),
      );
      expect(JSON.parse(readFileSync(calls, 'utf8'))).toMatchObject({
        kind: 'ExecCredential',
        spec: { cluster: { server: rig.cluster.server } },
      });
    },
  );

  it.concurrent('from a plugin that is missing give its install hint', async () => {
    const client = await clientOf({
      exec: { apiVersion: 'v1', command: './no-such-plugin', installHint: 'Ask\nyour admin.' },
    });
    await expect(whoAmI(client)).rejects.toThrow(
      /no-such-plugin is not installed\. Ask your admin\./,
    );
  });

  it.concurrent('can act as another user, with groups and extras', async () => {
    const client = await clientOf({
      ...admin(),
      as: 'zoë',
      'as-groups': ['a', 'b,c'],
      'as-user-extra': { 'x.io/y': ['1'] },
    });
    expect(await whoAmI(client)).toEqual({
      username: 'zoë',
      groups: ['a', 'b,c', 'system:authenticated'],
      extra: { 'x.io/y': ['1'] },
    });
  });
});

describe('a connection', () => {
  it.concurrent('checks the certificate against tls-server-name', async () => {
    await expect(
      whoAmI(await clientOf(admin(), { 'tls-server-name': 'localhost' })),
    ).resolves.toBeDefined();
    await expect(
      whoAmI(await clientOf(admin(), { 'tls-server-name': 'other.example' })),
    ).rejects.toThrow(ConfigError);
  });

  it.concurrent('goes through an HTTP proxy, with its password', async () => {
    const seen = [];
    const proxy = createHttpServer().on('connect', ({ url, headers }, socket) => {
      seen.push([url, headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      joinToApiserver(socket);
    });
    await whoAmI(
      await clientOf(admin(), { 'proxy-url': `http://me:p%40ss@${await listening(proxy)}` }),
    );
    expect(seen).toEqual([[new URL(rig.cluster.server).host, `Basic ${btoa('me:p@ss')}`]]);
  });

  it.concurrent('goes through a SOCKS proxy', async () => {
    let tunnels = 0;
    const proxy = createTcpServer((socket) =>
      socket.once('data', () => {
        socket.write(Buffer.from([5, 0]));
        socket.once('data', () => {
          tunnels++;
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          joinToApiserver(socket);
        });
      }),
    );
    await whoAmI(await clientOf(admin(), { 'proxy-url': `socks5://${await listening(proxy)}` }));
    expect(tunnels).toBe(1);
  });

  it.concurrent('works through a gateway with a path prefix and only HTTP/1.1', async () => {
    const { cluster } = rig;
    const { token, username } = await account();
    const gateway = createHttpsServer(cluster.tls, (incoming, reply) => {
      const path = /^\/k8s\/one(\/.*)/.exec(incoming.url)?.[1] ?? '/unprefixed';
      const options = {
        path,
        method: incoming.method,
        headers: incoming.headers,
        ca: cluster.tls.ca,
      };
      incoming.pipe(
        request(cluster.server, options, (answer) =>
          answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    });
    const client = await clientOf(
      { token },
      { server: `https://${await listening(gateway)}/k8s/one/` },
    );
    expect(await Promise.all([whoAmI(client), whoAmI(client)])).toMatchObject([
      { username },
      { username },
    ]);
    expect(await whoAmI(client)).toMatchObject({ username });
  });

  it.concurrent("holds more watches than one session's stream limit", async () => {
    const client = await clientOf(admin());
    const { resourceVersion } = await client.list(Namespaces);
    const stop = new AbortController();
    let open = 0;
    const watches = Array.from({ length: 50 }, () =>
      client
        .watch(
          Namespaces,
          { resourceVersion, signal: AbortSignal.any([stop.signal]), onOpen: () => open++ },
          () => undefined,
        )
        .catch(() => undefined),
    );
    await eventually(() => open === 50);
    stop.abort();
    await Promise.all(watches);
  });
});

describe('a request', () => {
  const through = async ({ proxy }, options = {}) => {
    const client = await connect({ kubeconfig: proxy.kubeconfig, env: {}, ...options });
    rig.cluster.defer(() => client.close());
    return client;
  };

  it.concurrent(
    'is sent again after a 429, no sooner than it was told',
    rig.scene(async (s) => {
      s.proxy.inject({}, { type: 'refuse', code: 429, retryAfterSeconds: 1, times: 1 });
      await (
        await through(s)
      ).create(ConfigMaps, { metadata: { namespace: s.namespace, name: 'a' } });
      const [first, second] = s.proxy.requests;
      expect(second.atMs - first.atMs).toBeGreaterThanOrEqual(1000);
    }),
  );

  it.concurrent(
    'that writes is not sent again after a 5xx or a cut',
    rig.scene(async (s) => {
      const client = await through(s);
      s.proxy.inject({ name: 'a' }, { type: 'refuse', code: 503, retryAfterSeconds: 0 });
      s.proxy.inject({ name: 'b' }, { type: 'cut' });
      await expect(
        client.create(ConfigMaps, { metadata: { namespace: s.namespace, name: 'a' } }),
      ).rejects.toThrow(ApiError);
      await expect(
        client.create(ConfigMaps, { metadata: { namespace: s.namespace, name: 'b' } }),
      ).rejects.toMatchObject({ sent: true });
      expect(s.proxy.requests).toHaveLength(2);
    }),
  );

  it.concurrent(
    'has a deadline',
    rig.scene(async (s) => {
      s.proxy.inject({}, { type: 'hold' });
      await expect((await through(s, { timeoutMs: 200 })).list(Namespaces)).rejects.toThrow(
        'no answer within 0.2 s',
      );
    }),
  );

  it.concurrent(
    'asks only once for a list that has a deadline of its own',
    rig.scene(async (s) => {
      s.proxy.inject({}, { type: 'stall' });
      await expect((await through(s)).list(Namespaces, { timeoutMs: 200 })).rejects.toThrow(
        'no answer within 0.2 s',
      );
      expect(s.proxy.requests.length).toBeLessThan(2);
    }),
  );

  it.concurrent('for discovery gives each resource at its preferred version', async () => {
    const resources = preferredResources(await rig.cluster.client.discover());
    expect(
      resources.filter(({ id }) => id === 'horizontalpodautoscalers.autoscaling'),
    ).toMatchObject([{ version: 'v2', namespaced: true }]);
    expect(resources.find(({ id }) => id === 'pods').subresources).toContain('status');
  });
});
