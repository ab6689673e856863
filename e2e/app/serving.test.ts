import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Deployments } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { BESIDE_GO } from '@kcm/kube-controller-manager';
import {
  launch,
  launchServing,
  loginIn,
  runProgram,
  service,
  workload,
} from './program.fixture.js';

const logins = { anonymous: {}, 'a bad token': { token: 'hunter2' } };
let cluster, ours, go, reader, stranger, namespace, release;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, audit: true });
  await cluster.kubectl(
    'create',
    'clusterrole',
    'reader',
    '--verb=get',
    '--non-resource-url=/metrics,/debug/*',
  );
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    'reader',
    '--clusterrole=reader',
    '--group=readers',
    '--serviceaccount=default:reader',
  );
  await cluster.kubectl('create', 'serviceaccount', 'reader');
  [reader, stranger] = await Promise.all([cluster.user('alice', ['readers']), cluster.user('bob')]);
  Object.assign(logins, {
    'an admin': loginIn(cluster.kubeconfig),
    'a token with the role': { token: (await cluster.kubectl('create', 'token', 'reader')).trim() },
    'a token without it': loginIn(cluster.managerKubeconfig),
    'a certificate with the role': loginIn(reader.kubeconfig),
    'a certificate without it': loginIn(stranger.kubeconfig),
    'a certificate not meant for clients': cluster.tls,
    'that certificate and a good token': { ...cluster.tls, ...loginIn(cluster.kubeconfig) },
  });
  const flags = [
    '--leader-elect',
    '-v=9',
    '--logging-format=json',
    `--cert-dir=${join(cluster.directory, 'ours')}`,
  ];
  ours = await launchServing(cluster, {
    controllers: BESIDE_GO,
    flags: [...flags, '--cluster-name=a', '--cluster-signing-key-file=b'],
  });
  await ours.says('Controllers started');
  go = await launchServing(cluster, {
    implementation: 'go',
    controllers: ['job'],
    kubeconfig: cluster.kubeconfig,
    flags: ['--leader-elect', '--leader-elect-resource-name=go'],
  });
  for (const { get } of [ours, go]) {
    await eventually(
      async () => (await get('/metrics', logins['a certificate with the role'])).code === 200,
    );
  }
  namespace = await cluster.namespace();
  release = cluster.nodes.hold('ready', { namespace });
  await cluster.apply([workload('Deployment', 'web', 2), service('web')], { namespace });
  await cluster.eventually(
    Deployments,
    { namespace, name: 'web' },
    ({ status }) => status.replicas === 2,
  );
});
afterAll(async () => {
  release?.();
  await cluster?.stop();
});

const asAdmin = async (manager, path) => (await manager.get(path, logins['an admin'])).body;

it('lets in and turns away the same callers as Go, in the same words', async () => {
  const answers = async ({ get }) => {
    const table = {};
    for (const [who, login] of Object.entries(logins)) {
      for (const path of ['/healthz', '/metrics', '/debug/pprof/', '/nothing']) {
        const { code, type, body } = await get(path, login);
        table[`${who}: ${path}`] =
          code === 200 ? code : { code, type, body: code === 404 ? body : JSON.parse(body) };
      }
    }
    return table;
  };
  const expected = await answers(go);
  expect(new Set(Object.values(expected).map((one) => one.code ?? one))).toEqual(
    new Set([200, 401, 403, 404]),
  );
  expect(await answers(ours)).toEqual(expected);
});

it('remembers reviews for as long as it is told', async () => {
  const delegate = await cluster.user('delegate', ['system:masters']);
  const ttls = [
    '--authentication-token-webhook-cache-ttl=1h',
    '--authorization-webhook-cache-authorized-ttl=0s',
  ];
  const manager = await launchServing(cluster, {
    controllers: ['pv-protection'],
    delegate: delegate.kubeconfig,
    flags: ttls,
  });
  for (let i = 0; i < 3; i++) await manager.get('/metrics', logins['a token with the role']);
  await manager.stop();
  await eventually(async () => {
    const reviews = (await cluster.requests()).filter(
      ({ user, verb }) => user === 'delegate' && verb === 'create',
    );
    expect(reviews.map(({ resource }) => resource).sort()).toEqual([
      ...Array(3).fill('subjectaccessreviews'),
      'tokenreviews',
    ]);
  });
});

it("stops if it may not read the cluster's client authorities, unless told to tolerate that", async () => {
  const start = (flags) =>
    launchServing(cluster, {
      controllers: ['pv-protection'],
      delegate: stranger.kubeconfig,
      flags,
    });
  const [strict, tolerant] = await Promise.all([
    start([]),
    start(['--authentication-tolerate-lookup-failure']),
  ]);
  expect(await strict.exited).toBe(1);
  expect(strict.output()).toMatch(
    /kube-controller-manager: cannot read .* extension-apiserver-authentication-reader/,
  );
  await tolerant.says('Client certificates may not work');
  expect((await tolerant.get('/metrics', logins['an admin'])).code).toBe(401);
  expect(await tolerant.stop()).toBe(0);
});

it('still serves every route and metric of the release', async () => {
  const record = new URL('../../tools/released/server.json', import.meta.url);
  const { routes, metrics } = JSON.parse(readFileSync(record, 'utf8'));
  const answered = {};
  for (const path of Object.keys(routes)) {
    const { code, type } = await ours.get(path, logins['an admin']);
    answered[path] = code === 200 ? type : code;
  }
  expect(answered).toEqual(routes);
  const page = await asAdmin(ours, '/metrics');
  expect(metrics.filter((metric) => !page.includes(`# TYPE ${metric}\n`))).toEqual([]);
});

describe('metrics', () => {
  const SHARED =
    /^(workqueue_|leader_election_|process_(?!network)|rest_client_(requests?|response|rate)_(?!retries))/;
  /** Each family's type, and the labels and buckets of its series. */
  function shapes(page) {
    const types = [...page.matchAll(/^# TYPE (.*)/gm)].map(([, type]) => type);
    const series = [...page.matchAll(/^(\w+)(?:\{(.*)\})? /gm)].map(([, name, labels = '']) => {
      const names = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) =>
        key === 'le' ? `le=${Number(value).toPrecision(6)}` : key,
      );
      return `${name} ${names.sort().join()}`;
    });
    return [...new Set([...types, ...series])].filter((shape) => SHARED.test(shape)).sort();
  }

  it("have Go's names, types, labels and buckets for queues, clients, the election and the process", async () => {
    const page = await asAdmin(ours, '/metrics');
    await eventually(
      async () => expect(shapes(page)).toEqual(shapes(await asAdmin(go, '/metrics'))),
      { timeoutMs: 20_000 },
    );
    expect(page).toContain('leader_election_master_status{name="kube-controller-manager"} 1\n');
    expect(page).toMatch(/^kubernetes_build_info\{.*git_version="v1\.34\./m);
    expect(page).toMatch(
      /^rest_client_requests_total\{code="201",host="127.0.0.1:\d+",method="POST"\} \d/m,
    );
    const queues = [...page.matchAll(/^workqueue_depth\{name="(.*)"/gm)].map(([, name]) => name);
    expect(queues).toEqual(
      expect.arrayContaining(
        `deployment replicaset endpoint_slice garbage_collector_attempt_to_delete garbage_collector_attempt_to_orphan
        horizontalpodautoscaler namespace pvcprotection pvprotection root_ca_cert_publisher serviceaccount`.split(
          /\s+/,
        ),
      ),
    );
  });
});

describe('explain', () => {
  const explain = (...args) =>
    runProgram(
      'explain',
      `--endpoint=https://127.0.0.1:${ours.port}`,
      `--kubeconfig=${reader.kubeconfig}`,
      ...args,
    );
  const insecure = '--insecure-skip-tls-verify';

  it('tells in a few lines why a rollout is stuck and when it is next due', async () => {
    const ca = `--certificate-authority=${join(cluster.directory, 'ours', 'kube-controller-manager.crt')}`;
    const { status, stdout, stderr } = await explain('deploy/web', '-n', namespace, ca);
    expect([status, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(
      new RegExp(`^Deployment ${namespace}/web\n  deployment-controller decided \\w+ ago:\n`),
    );
    expect(stdout).toMatch(/available/);
    expect(stdout).toMatch(/Next: in \d+m\d+s/);
    expect(stdout.split('\n').length).toBeLessThan(12);
  });

  it.each([
    [['deploy/nothing', insecure], 'there is no Deployment default/nothing'],
    [['deploymnt/web', insecure], 'no kind "deploymnt"; did you mean deployment?'],
    [['deploy/..', insecure], 'give a kind, a name'],
    [['web', insecure], 'explain needs one KIND/NAME'],
    [['deploy/web'], 'give --certificate-authority or --insecure-skip-tls-verify'],
    [['deploy/web', '--endpoint=http://127.0.0.1:1'], 'must be an https URL'],
  ])('answers %j with one line', async (args, message) => {
    const { status, stderr } = await explain(...args);
    expect(stderr).toContain(message);
    expect([status, stderr.split('\n').length]).toEqual([1, 2]);
  });

  it.each([
    ["Go's manager", () => `https://127.0.0.1:${go.port}`],
    ['the apiserver', () => cluster.server],
  ])('says that %s is not this program', async (_, endpoint) => {
    const admin = `--kubeconfig=${cluster.kubeconfig}`;
    const { status, stderr } = await explain(
      'deploy/web',
      insecure,
      admin,
      `--endpoint=${endpoint()}`,
    );
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/is not this program.*--endpoint=/),
    ]);
  });

  it('is refused to someone without the role', async () => {
    const { stderr } = await explain('deploy/web', insecure, `--kubeconfig=${stranger.kubeconfig}`);
    expect(stderr).toContain('User "bob" cannot get path "/debug/explain"');
  });

  it("has the garbage collector's graph beside it", async () => {
    const graph = await ours.get(
      '/debug/controllers/garbagecollector/graph',
      logins['a token with the role'],
    );
    expect(graph).toMatchObject({
      code: 200,
      type: 'text/vnd.graphviz',
      body: expect.stringMatching(/digraph[^]*web/),
    });
  });
});

it('asks for protobuf unless --kube-api-content-type says JSON', async () => {
  const accepted = async (...flags) => {
    const proxy = await cluster.proxy();
    const manager = launch(cluster, {
      controllers: ['podgc'],
      kubeconfig: proxy.kubeconfig,
      flags,
    });
    await manager.says('Controllers started');
    await manager.stop();
    return proxy.matching({ verb: 'list', resource: 'pods' })[0].headers.accept;
  };
  expect(await accepted()).toContain('protobuf');
  expect(await accepted('--kube-api-content-type=application/json')).not.toContain('protobuf');
});

it('names a kind that it cannot watch or list in its health, stays live, and recovers', async () => {
  const proxy = await cluster.proxy();
  const manager = await launchServing(cluster, {
    controllers: ['pv-protection'],
    kubeconfig: proxy.kubeconfig,
  });
  const ready = (expected) =>
    eventually(async () => expect(await manager.get('/readyz')).toMatchObject(expected));
  await ready({ code: 200, body: 'ok' });
  const heal = proxy.inject(
    { resource: 'persistentvolumes' },
    { type: 'refuse', code: 500, message: 'conversion failed' },
  );
  proxy.inject({ resource: 'persistentvolumes', verb: 'watch' }, { type: 'expire', times: 1 });
  await ready({ code: 500, body: expect.stringContaining('[-]persistentvolumes failed') });
  expect(await manager.get('/livez')).toMatchObject({ code: 200 });
  expect(await manager.get('/healthz')).toMatchObject({
    code: 200,
    body: expect.stringContaining('[!]persistentvolumes'),
  });
  expect(await asAdmin(manager, '/debug/health')).toMatch(/persistentvolumes: .*conversion failed/);
  expect(await asAdmin(manager, '/metrics')).toContain(
    'controller_manager_problems{source="persistentvolumes"} 1',
  );
  heal();
  await ready({ code: 200, body: 'ok' });
  expect(await manager.stop()).toBe(0);
});

it('has logged JSON lines, each ignored flag once, and no token, key or template value', async () => {
  expect(await ours.stop()).toBe(0);
  const entries = ours
    .output()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.filter(({ flags }) => flags)).toMatchObject([
    { level: 'info', flags: '--cluster-name' },
    { level: 'warn', flags: '--cluster-signing-key-file' },
  ]);
  expect(entries).toContainEqual(
    expect.objectContaining({ level: 'debug', controller: 'replicaset-controller' }),
  );
  for (const secret of [
    'hunter2',
    'eyJhbGci',
    'PRIVATE KEY',
    logins['an admin'].token,
    logins['a token without it'].token,
  ]) {
    expect(ours.output()).not.toContain(secret);
  }
});
