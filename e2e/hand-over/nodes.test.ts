import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { controllers as allControllers } from '@kcm/controllers';
import {
  conditionOf,
  isReady,
  isTerminating,
  Nodes,
  Pods,
  ServiceAccounts,
  ServiceCIDRs,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { launch } from '../app/program.fixture.js';
import { hasTaints, isHeld, makeAddress, makePod, tolerating } from '../parity/nodes.fixture.js';

const controllers = ['node-lifecycle', 'taint-eviction', 'node-ipam', 'ttl', 'service-cidr'].map(
  (name) => `${name}-controller`,
);
const flags = [
  '--node-monitor-period=500ms',
  '--node-monitor-grace-period=1h',
  '--node-startup-grace-period=1s',
  '--node-eviction-rate=10',
  '--allocate-node-cidrs',
  '--cluster-cidr=10.244.0.0/16,fd00:10::/56',
];
const [ipam, ttl, serviceCidr] = controllers
  .slice(2)
  .map((name) => allControllers.find((one) => one.name === name));
const UNREACHABLE = ['unreachable:NoExecute', 'unreachable:NoSchedule'];

let cluster, leader;
beforeAll(async () => (cluster = await startCluster({ nodes: 1 })));
afterAll(() => cluster?.stop());

const start = (implementation) => ({
  implementation,
  ...launch(cluster, { implementation, controllers, flags }),
});
const zoned = (name) => ({ 'topology.kubernetes.io/zone': name });

async function snapshot() {
  const lists = await Promise.all(
    [Nodes, Pods, ServiceCIDRs].map((kind) => cluster.client.list(kind)),
  );
  const all = lists.flatMap(({ items }) => items);
  return Object.fromEntries(all.map((one) => [one.metadata.uid, one]));
}

const hasItsDue = (name) =>
  cluster.eventually(Nodes, { name }, ({ metadata, spec }) => {
    expect([spec.podCIDRs?.length, metadata.annotations['node.alpha.kubernetes.io/ttl']]).toEqual([
      2,
      '0',
    ]);
    expect(metadata.labels['beta.kubernetes.io/os']).toBe('linux');
  });

async function makeRange(name, cidr) {
  await cluster.client.create(ServiceCIDRs, { metadata: { name }, spec: { cidrs: [cidr] } });
  return () =>
    cluster.eventually(
      ServiceCIDRs,
      { name },
      (one) => conditionOf(one, 'Ready')?.status === 'True',
    );
}

// These two need a cluster that no manager leads yet.

it('a dry run before the hand-over plans ranges, lifetimes and finalizers, and writes nothing', async () => {
  const { client } = cluster;
  await client.create(Nodes, { metadata: { name: 'planned' } });
  await makeRange('planned', '10.230.0.0/24');
  const finalizers = ['networking.k8s.io/service-cidr-finalizer'];
  const leaving = { metadata: { name: 'leaving', finalizers }, spec: { cidrs: ['10.231.0.0/24'] } };
  await client.create(ServiceCIDRs, leaving);
  await client.delete(ServiceCIDRs, leaving.metadata);
  // A dry run makes no account either.
  const metadata = { namespace: 'kube-system', name: 'service-cidrs-controller' };
  await client.create(ServiceAccounts, { metadata });
  const before = await snapshot();

  const planned = [];
  const running = await cluster.run(
    [ipam.with({ allocateNodeCidrs: true, clusterCidrs: ['10.244.0.0/16'] }), ttl, serviceCidr],
    { dryRun: ({ name, body }) => planned.push(`${name} ${JSON.stringify(body)}`) },
  );
  await eventually(() => {
    for (const write of [
      /^(planned|node-1) .*10\.244\.0\.0\/24/,
      /^(planned|node-1) .*10\.244\.1\.0\/24/,
      /^planned .*kubernetes\.io\/ttl":"0"/,
      /^planned .*service-cidr-finalizer/,
      /^planned .*Service CIDR is ready/,
      /^leaving .*finalizers/,
    ]) {
      expect(planned).toContainEqual(expect.stringMatching(write));
    }
  });
  await running.stop();
  expect(await snapshot()).toEqual(before);
  await client.delete(Nodes, { name: 'planned' });
  await client.patch(ServiceCIDRs, leaving.metadata, { metadata: { finalizers: null } });
});

it('an address that the cache lacks still holds its ServiceCIDR', async () => {
  const [proxy, clock] = [await cluster.proxy(), new VirtualClock()];
  const running = await cluster.run([serviceCidr], { kubeconfig: proxy.kubeconfig, clock });
  const at = { name: 'lagging' };
  const isRangeReady = await makeRange(at.name, '10.204.0.0/24');
  await isRangeReady();
  proxy.inject({ verb: 'watch', resource: 'ipaddresses' }, { type: 'hold' });
  await makeAddress(cluster, '10.204.0.5');
  await cluster.client.delete(ServiceCIDRs, at);
  await eventually(() => running.manager.explain(ServiceCIDRs, at)[0].dueInMs === 10_000);
  await clock.advance(10_000);
  await isHeld(cluster, at.name);
  await running.stop();
});

it.each([
  ['go', 'ours', 1],
  ['ours', 'go', 2],
])(
  'from %s to %s, settled nodes stay as they are and changes under way are finished',
  async (first, second, round) => {
    const { client, nodes } = cluster;
    const namespace = await cluster.namespace();
    const [cordoned, lost, returning, repaired, joining] = [
      'cordoned',
      'lost',
      'returning',
      'repaired',
      'joining',
    ].map((name) => `${name}-${round}`);
    if (leader?.implementation !== first) {
      await leader?.stop();
      leader = start(first);
    }
    nodes.hold('finish', { namespace });
    await nodes.add(cordoned, { unschedulable: true });
    await nodes.add(repaired);
    await nodes.add(returning, { ready: false, labels: zoned(returning) });
    await client.create(Nodes, {
      metadata: { name: lost, labels: { ...zoned(lost), 'kubernetes.io/os': 'linux' } },
    });
    const waiting = await makePod(cluster, namespace, 'waiting', lost);
    const evicted = await makePod(cluster, namespace, 'evicted', repaired, tolerating('repair', 1));
    await (
      await makeRange(`settled-${round}`, `10.21${round}.0.0/24`)
    )();
    await cluster.eventually(Pods, evicted.metadata, isReady);
    await hasTaints(cluster, cordoned, 'unschedulable:NoSchedule');
    await hasTaints(cluster, lost, ...UNREACHABLE);
    await hasTaints(cluster, returning, 'not-ready:NoExecute', 'not-ready:NoSchedule');
    for (const name of ['node-1', cordoned, lost, returning, repaired]) await hasItsDue(name);
    await leader.stop();

    await nodes.setReady(returning, true);
    await nodes.add(joining);
    await client.patch(
      Nodes,
      { name: repaired },
      { spec: { taints: [{ key: 'repair', effect: 'NoExecute' }] } },
    );
    const isRangeReady = await makeRange(`joining-${round}`, `10.22${round}.0.0/24`);
    // Go takes the NoExecute taint off every node at its start, and then adds it again.
    const retainted = second === 'go' ? ['lost-1', lost] : [];
    const changing = [returning, joining, 'evicted', ...retainted];
    const settled = Object.values(await snapshot()).filter(
      ({ metadata }) => !changing.includes(metadata.name),
    );
    leader = start(second);

    await hasTaints(cluster, returning);
    await hasItsDue(joining);
    await hasTaints(cluster, lost, ...UNREACHABLE);
    await isRangeReady();
    await cluster.eventually(Pods, evicted.metadata, isTerminating);
    await consistently(async () => {
      const now = await snapshot();
      expect(settled.map(({ metadata }) => now[metadata.uid])).toEqual(settled);
      expect(isTerminating(now[waiting.metadata.uid])).toBe(false);
    });
    const ranges = (await client.list(Nodes)).items.flatMap(({ spec }) => spec.podCIDRs);
    expect(new Set(ranges).size).toBe(ranges.length);
    expect(leader.output()).not.toMatch(/forbidden: User|has not declared the permission/);
  },
);
