import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Leases, Pods, ReplicaSets } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { isWrite, launch, launchServing, loginIn, workload } from './program.fixture.js';

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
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

it("with '*' refuses to queue behind Go, with a list stands by, and with '*' warns once of what nobody runs", async () => {
  const go = candidate(BRIEF, { implementation: 'go', controllers: ['job'] });
  await go.says('successfully acquired lease');
  const [star, listed] = [candidate([], { controllers: ['*'] }), candidate([])];
  expect(await star.exited).toBe(1);
  expect(star.output()).toMatch(
    /kube-controller-manager: another program \(.*\) holds the Lease .*--controllers.*\n$/,
  );
  await listed.says('Standing by');
  await go.stop('SIGKILL');
  await listed.says('Controllers started');
  expect(await listed.stop()).toBe(0);
  expect(listed.output()).not.toContain('nobody runs');

  const alone = candidate([], { controllers: ['*', 'bootstrapsigner'] });
  await alone.says('Controllers started');
  expect(await alone.stop()).toBe(0);
  expect(
    alone.output().match(/WARN.*nobody runs.*,job-controller,.*bootstrap-signer/g),
  ).toHaveLength(1);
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
