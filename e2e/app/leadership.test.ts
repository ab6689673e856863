import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Leases, Pods, ReplicaSets } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { bundleOwnList } from './own-list-bundle.fixture.js';
import { isWrite, launch, launchServing, loginIn, workload } from './program.fixture.js';

let cluster, lacking;
beforeAll(async () => {
  cluster = await startCluster();
  lacking = await bundleOwnList(cluster);
});
afterAll(() => cluster?.stop());

const LEASE = { namespace: 'kube-system', name: 'kube-controller-manager' };
const BRIEF = [
  '--leader-elect-lease-duration=5s',
  '--leader-elect-renew-deadline=4s',
  '--leader-elect-retry-period=500ms',
];
const candidate = (flags, options = {}) =>
  launch(cluster, { controllers: ['replicaset'], flags: ['--leader-elect', ...flags], ...options });
const podsIn = async (namespace) =>
  (await cluster.client.list(Pods, { namespace })).items.map(({ metadata }) => metadata.name);
const hasPods = (namespace, count) =>
  eventually(async () => expect(await podsIn(namespace)).toHaveLength(count));
const scale = (namespace, replicas) =>
  cluster.apply([workload('ReplicaSet', 'web', replicas)], { namespace });

it('on SIGTERM lets a write finish, releases the Lease and exits 0, and the standby acts without outwaiting it', async () => {
  const namespace = await cluster.namespace();
  const proxy = await cluster.proxy();
  const forAnHour = ['--leader-elect-lease-duration=1h', '--leader-elect-renew-deadline=30m'];
  const leader = candidate(forAnHour, { kubeconfig: proxy.kubeconfig });
  await leader.says('Controllers started');
  const standby = await launchServing(cluster, {
    controllers: ['replicaset'],
    flags: ['--leader-elect', ...forAnHour],
  });
  await standby.says('Standing by');
  await eventually(async () => (await standby.get('/readyz')).code === 200);
  const holder = (await cluster.client.get(Leases, LEASE)).spec.holderIdentity;
  const asked = await standby.get('/debug/explain?kind=rs&name=web', loginIn(cluster.kubeconfig));
  expect([asked.code, asked.body]).toEqual([503, expect.stringContaining(holder)]);

  const release = proxy.inject({ verb: 'create', resource: 'pods' }, { type: 'stall' });
  await scale(namespace, 1);
  await eventually(() => release.hits > 0);
  const exited = leader.stop();
  await consistently(
    async () => (await cluster.client.get(Leases, LEASE)).spec.holderIdentity === holder,
  );
  release();
  expect(await exited).toBe(0);

  await standby.says('Controllers started');
  const [first] = await podsIn(namespace);
  await scale(namespace, 3);
  await hasPods(namespace, 3);
  expect(await podsIn(namespace)).toContain(first);
  expect(await standby.stop('SIGINT')).toBe(0);
});

it('writes nothing when it wakes from a freeze to find another leader, and stands by', async () => {
  const namespace = await cluster.namespace();
  const proxy = await cluster.proxy();
  const frozen = candidate(BRIEF, { kubeconfig: proxy.kubeconfig });
  await scale(namespace, 2);
  await cluster.eventually(
    ReplicaSets,
    { namespace, name: 'web' },
    ({ status }) => status.replicas === 2,
  );
  await consistently(() => frozen.child.exitCode === null, { forMs: 300 });
  frozen.child.kill('SIGSTOP');

  // Each of these reaches its sockets, and calls for a write if it is read before the next.
  await scale(namespace, 6);
  const next = candidate(['--leader-elect-lease-duration=1h', '--leader-elect-renew-deadline=30m']);
  await hasPods(namespace, 6);
  await scale(namespace, 1);
  await hasPods(namespace, 1);
  const pods = await podsIn(namespace);

  const wokeAtMs = performance.now();
  frozen.child.kill('SIGCONT');
  await frozen.says(/No longer the leader[^]*Standing by/);
  const writes = () =>
    proxy.matching((one) => one.atMs > wokeAtMs && isWrite(one) && one.resource !== 'leases');
  await consistently(() => expect(writes()).toEqual([]));
  expect(await podsIn(namespace)).toEqual(pods);
  expect([await frozen.stop(), await next.stop()]).toEqual([0, 0]);
});

it("while it lacks a controller, with '*' refuses to queue behind Go, with a list stands by, and with '*' warns once of what nobody runs", async () => {
  const go = candidate(BRIEF, { implementation: 'go', controllers: ['job'] });
  await go.says('successfully acquired lease');
  const nodeArguments = lacking(
    'job-controller',
    'cronjob-controller',
    'ttl-controller',
    'bootstrap-signer-controller',
  );
  const [star, listed] = [candidate([], { controllers: ['*'], nodeArguments }), candidate([])];
  expect(await star.exited).toBe(1);
  expect(star.output()).toMatch(
    /kube-controller-manager: another program \(.*\) holds the Lease .*--controllers.*\n$/,
  );
  await listed.says('Standing by');
  await go.stop('SIGKILL');
  await listed.says('Controllers started');
  expect(await listed.stop()).toBe(0);
  expect(listed.output()).not.toContain('nobody runs');

  const alone = candidate([], { controllers: ['*', 'bootstrapsigner'], nodeArguments });
  await alone.says('Controllers started');
  expect(await alone.stop()).toBe(0);
  expect(
    alone.output().match(/WARN.*nobody runs.*,job-controller,.*bootstrap-signer/g),
  ).toHaveLength(1);
});

describe("'*', with every default controller", () => {
  const OFF_LEASE = ['--leader-elect=false'];
  const WARNING = /WARN.*Go may be running.*name it in --controllers.*job-controller/g;
  const star = (flags, options = {}) =>
    candidate(flags, { controllers: ['*'], nodeArguments: lacking(), ...options });
  /** Which stand-ins it ran, and how often it warned. */
  async function outcomeOf(manager) {
    await manager.says('Controllers started');
    expect(await manager.stop()).toBe(0);
    const ran = ['job', 'ttl', 'token-cleaner'].filter((name) =>
      manager.output().split('\n').includes(`${name}-controller runs`),
    );
    return { ran, warnings: manager.output().match(WARNING)?.length ?? 0 };
  }
  const ALL = { ran: ['job', 'ttl'], warnings: 0 };
  const TWELVE = { ran: [], warnings: 1 };
  let go;

  it("is all of them off Go's Lease if there is no such Lease", async () => {
    await cluster.kubectl(
      'delete',
      'lease',
      '-n',
      LEASE.namespace,
      LEASE.name,
      '--ignore-not-found',
    );
    expect(await outcomeOf(star(OFF_LEASE))).toEqual(ALL);
  });

  it('is the twelve beside a live Go, except for those that are named and in a dry run', async () => {
    go = candidate(BRIEF, { implementation: 'go', controllers: ['job'] });
    await go.says('successfully acquired lease');
    const managers = [
      star(['--leader-elect-resource-name=ours'], {
        controllers: ['*', 'bootstrapsigner', 'tokencleaner'],
        kubeconfig: cluster.kubeconfig,
      }),
      star(OFF_LEASE, { controllers: ['*', 'ttl'] }),
      star([...OFF_LEASE, '--dry-run']),
    ];
    expect(await Promise.all(managers.map(outcomeOf))).toEqual([
      TWELVE,
      { ran: ['ttl'], warnings: 1 },
      ALL,
    ]);
  });

  it("queues on Go's Lease, and is all of them once Go has gone", async () => {
    const manager = star(BRIEF);
    await manager.says('Standing by');
    const renewed = async () => (await cluster.client.get(Leases, LEASE)).spec.renewTime;
    for (let renewals = 0; renewals < 3; renewals++) {
      const before = await renewed();
      await eventually(async () => (await renewed()) !== before);
    }
    await go.stop('SIGKILL');
    expect(await outcomeOf(manager)).toEqual(ALL);
  });

  it('is all of them off the Lease after this program released it, but the twelve if it may not look', async () => {
    const proxy = await cluster.proxy();
    proxy.inject({ resource: 'leases' }, { type: 'refuse', code: 403 });
    const managers = [star(OFF_LEASE), star(OFF_LEASE, { kubeconfig: proxy.kubeconfig })];
    expect(await Promise.all(managers.map(outcomeOf))).toEqual([ALL, TWELVE]);
  });

  it("waits for the apiserver, live but not ready, and is the twelve although Go's hold has expired", async () => {
    const spec = { holderIdentity: 'go', renewTime: '2020-01-01T00:00:00.000000Z' };
    await cluster.kubectl(
      'patch',
      'lease',
      '-n',
      LEASE.namespace,
      LEASE.name,
      '-p',
      JSON.stringify({ spec }),
    );
    const proxy = await cluster.proxy();
    const mend = proxy.inject({}, { type: 'refuse', code: 503 });
    const options = { controllers: ['*'], nodeArguments: lacking(), kubeconfig: proxy.kubeconfig };
    const [patient, stopped] = [await launchServing(cluster, options), launch(cluster, options)];
    await Promise.all([patient, stopped].map(({ says }) => says('Waiting for the apiserver')));
    expect(await stopped.stop()).toBe(0);
    expect(await patient.get('/livez')).toMatchObject({ code: 200 });
    expect((await patient.get('/readyz')).body).toContain('[-]apiserver');
    mend();
    await eventually(async () => expect(await patient.get('/readyz')).toMatchObject({ code: 200 }));
    expect((await patient.get('/readyz?verbose')).body).not.toContain('job-controller');
    expect(await outcomeOf(patient)).toEqual(TWELVE);
  });
});

it('ends with one line when its credential is refused', async () => {
  const kubeconfig = join(cluster.directory, 'wrong.kubeconfig');
  const { token } = loginIn(cluster.managerKubeconfig);
  writeFileSync(
    kubeconfig,
    readFileSync(cluster.managerKubeconfig, 'utf8').replace(token, 'hunter2'),
  );
  const manager = candidate([], { kubeconfig });
  expect(await manager.exited).toBe(1);
  expect(manager.output()).toMatch(
    /^kube-controller-manager: .* refused our credentials: Unauthorized\n$/,
  );
});

it('waits for an apiserver that is down, says so, and meanwhile is live but not ready', async () => {
  await cluster.stopApiserver();
  const [patient, stopped] = [
    await launchServing(cluster, { controllers: ['replicaset'] }),
    candidate([]),
  ];
  await Promise.all([
    patient.says('Waiting for the apiserver'),
    stopped.says('Waiting for the apiserver'),
  ]);
  expect(await stopped.stop()).toBe(0);
  expect(await patient.get('/livez')).toMatchObject({ code: 200 });
  expect(await patient.get('/readyz')).toMatchObject({
    code: 500,
    body: expect.stringContaining('[-]apiserver'),
  });
  await cluster.startApiserver();
  await eventually(async () => expect(await patient.get('/readyz')).toMatchObject({ code: 200 }));
  expect(await patient.stop()).toBe(0);
});
