import { expect } from '@jest/globals';
import { conditionOf, Events, inParallel, IPAddresses, Nodes, ServiceCIDRs } from '@kcm/core';
import { consistently, eventually, freePort } from '@kcm/envtest';
import { fetchFrom } from '../app/program.fixture.js';
import { implementation, parity } from '../harness/parity.js';
import { hasEvent, isHeld, makeAddress } from './nodes.fixture.js';

const TTL = 'node.alpha.kubernetes.io/ttl';
const FINALIZER = 'networking.k8s.io/service-cidr-finalizer';
const flags = [
  '--allocate-node-cidrs',
  '--cluster-cidr=10.96.0.0/22,fd00:10::/56',
  '--node-cidr-mask-size-ipv6=60',
  '--service-cluster-ip-range=10.96.0.0/24',
];
let client, port, proxy;

const { scenario, difference } = parity({
  controllers: ['node-ipam-controller', 'ttl-controller', 'service-cidr-controller'],
  flags,
  async prepare(cluster) {
    ({ client } = cluster);
    [port, proxy] = await Promise.all([freePort(), cluster.proxy()]);
    flags.push(
      `--kubeconfig=${proxy.kubeconfig}`,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--authorization-always-allow-paths=/metrics',
    );
    await makeNode('old', ['10.96.2.0/24', 'fd00:10::/60']);
    // Go does not start with this one.
    if (implementation === 'ours') await makeNode('foreign', ['192.168.0.0/24']);
  },
});

const makeNode = (name, podCIDRs?, finalizers?) =>
  client.create(Nodes, {
    metadata: { name, finalizers },
    spec: { podCIDR: podCIDRs?.[0], podCIDRs },
  });
const rangesOf = async (name) => (await client.get(Nodes, { name })).spec.podCIDRs;
const gets = (name, ...ranges) =>
  eventually(async () => expect(await rangesOf(name)).toEqual(ranges));
const getsNone = (name) => consistently(async () => (await rangesOf(name)) === undefined);

scenario(
  'nodes get ranges until none is left, and one is free again when its node has really gone',
  async ({ cluster }) => {
    await makeNode('first', undefined, ['example.com/hold']);
    await gets('first', '10.96.1.0/24', 'fd00:10:0:10::/60');
    await makeNode('second');
    await gets('second', '10.96.3.0/24', 'fd00:10:0:20::/60');
    await makeNode('third');
    await hasEvent(
      cluster,
      { name: 'third' },
      'cidrAllocator Normal CIDRNotAvailable: Node third status is now: CIDRNotAvailable',
    );
    await client.delete(Nodes, { name: 'first' });
    await getsNone('third');
    await client.patch(Nodes, { name: 'first' }, { metadata: { finalizers: null } });
    await gets('third', '10.96.1.0/24', 'fd00:10:0:30::/60');

    const { body } = await fetchFrom(port, '/metrics');
    for (const [name, value] of [
      ['cirdset_max_cidrs', 4],
      ['cidrset_usage_cidrs', 1],
      ['cidrset_cidrs_releases_total', 1],
      ['cidrset_cidrs_allocations_total', 5],
      ['cidrset_allocation_tries_per_request_count', 3],
    ]) {
      expect(body).toContain(`node_ipam_controller_${name}{clusterCIDR="10.96.0.0/22"} ${value}\n`);
    }
  },
  { alone: true },
);

difference(
  'a range stays reserved while its write may still land',
  async () => {
    await client.delete(Nodes, { name: 'third' });
    const writes = { verb: 'patch', name: 'slow', account: 'node-controller' };
    const failing = proxy.inject(writes, { type: 'refuse', code: 504 });
    await makeNode('slow');
    await eventually(() => failing.hits > 5);
    await makeNode('eager');
    await getsNone('eager');
    failing();
    await gets('slow', '10.96.1.0/24', 'fd00:10:0:40::/60');
    await client.delete(Nodes, { name: 'eager' });
  },
  { alone: true },
);

difference('a node with a range from elsewhere gets a warning, and stops nothing', ({ cluster }) =>
  hasEvent(
    cluster,
    { name: 'foreign' },
    'cidrAllocator Warning CIDROutOfRange: Its pod range 192.168.0.0/24 is not within --cluster-cidr, and is left as it is.',
  ),
);

scenario(
  "nodes' cache lifetime grows with the cluster, and an edit is undone",
  async ({ cluster }) => {
    const hasTtl = (name, ttl) =>
      cluster.eventually(Nodes, { name }, ({ metadata }) => metadata.annotations?.[TTL] === ttl);
    const edit = (name) =>
      client.patch(Nodes, { name }, { metadata: { annotations: { [TTL]: 'never' } } });
    await hasTtl('old', '0');
    await inParallel(
      Array(100).keys(),
      (i) => makeNode(`many-${i}`, ['10.96.2.0/24', 'fd00:10::/60']),
      5,
    );
    await edit('old');
    await hasTtl('old', '15');
    // Go waits for each node's next update.
    if (implementation === 'ours') await hasTtl('second', '15');
  },
);

async function makeRange(cluster, name, cidr) {
  await client.create(ServiceCIDRs, { metadata: { name }, spec: { cidrs: [cidr] } });
  return cluster.eventually(
    ServiceCIDRs,
    { name },
    (one) => conditionOf(one, 'Ready')?.status === 'True',
  );
}

const goes = (name) => eventually(async () => !(await client.get(ServiceCIDRs, { name })));

scenario(
  'a ServiceCIDR is ready, and outlives its last address and a grace period',
  async ({ cluster }) => {
    const range = await makeRange(cluster, 'used', '10.201.0.0/24');
    expect(range.metadata.finalizers).toEqual([FINALIZER]);
    expect(conditionOf(range, 'Ready')).toMatchObject({
      reason: '',
      message: 'Kubernetes Service CIDR is ready',
    });
    await makeAddress(cluster, '10.201.0.5');
    const deletedAt = Date.now();
    await client.delete(ServiceCIDRs, { name: 'used' });
    await isHeld(cluster, 'used');
    await client.delete(IPAddresses, { name: '10.201.0.5' });
    await goes('used');
    expect(Date.now() - deletedAt).toBeGreaterThan(9000);
  },
);

scenario('a ServiceCIDR goes when another covers its addresses', async ({ cluster }) => {
  await makeRange(cluster, 'narrow', '10.202.0.0/24');
  await makeAddress(cluster, '10.202.0.5');
  await client.delete(ServiceCIDRs, { name: 'narrow' });
  await isHeld(cluster, 'narrow');
  await makeRange(cluster, 'wide', '10.202.0.0/16');
  await goes('narrow');
});

difference('a refused write shows in an event, and is tried again', async ({ cluster }) => {
  const name = 'refused';
  const lift = proxy.inject({ verb: 'patch', name }, { type: 'refuse', code: 403 });
  await makeNode(name, ['10.96.2.0/24', 'fd00:10::/60']);
  const ready = makeRange(cluster, name, '10.205.0.0/24');
  await eventually(async () => {
    const fieldSelector = `involvedObject.name=${name},reason=FailedUpdate`;
    const { items } = await client.list(Events, { fieldSelector });
    expect(items.map(({ involvedObject }) => involvedObject.kind).sort()).toEqual([
      'Node',
      'ServiceCIDR',
    ]);
  });
  lift();
  await ready;
  await cluster.eventually(Nodes, { name }, ({ metadata }) => !!metadata.annotations?.[TTL]);
});

difference('two deleted ServiceCIDRs do not let each other go', async ({ cluster }) => {
  const names = ['twin-a', 'twin-b'];
  for (const name of names) await makeRange(cluster, name, '10.203.0.0/24');
  await makeAddress(cluster, '10.203.0.5');
  for (const name of names) await client.delete(ServiceCIDRs, { name });
  for (const name of names) await isHeld(cluster, name);
});
