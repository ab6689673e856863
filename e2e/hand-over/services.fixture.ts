import { expect } from '@jest/globals';
import { EndpointSlices, Pods, Services } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { serverIsAtLeast } from '../harness/server-version.js';
import { AUTO, endpointsOf } from '../parity/endpointslice.fixture.js';

const NAMED_PORTS = [
  { name: 'z', port: 80, targetPort: 'http', appProtocol: 'http' },
  { name: 'y', port: 81, protocol: 'UDP' },
  { name: 'x', port: 82, protocol: 'SCTP' },
];

/** Each Service, and how many endpoints the eight pods give it. */
const SERVICES = {
  'dual-stack': [16, { ports: NAMED_PORTS, ipFamilyPolicy: 'RequireDualStack' }],
  labelled: [8, {}, { labels: { team: 'x' } }],
  ipv6: [8, { ipFamilies: ['IPv6'] }],
  headless: [8, { clusterIP: 'None', publishNotReadyAddresses: true }],
  portless: [8, { clusterIP: 'None', ports: [] }],
  'node-port': [8, { type: 'NodePort', externalTrafficPolicy: 'Local' }],
  'load-balancer': [8, { type: 'LoadBalancer' }],
  'same-zone': [8, { trafficDistribution: 'PreferClose' }],
  ...(serverIsAtLeast('1.34') && { 'same-node': [8, { trafficDistribution: 'PreferSameNode' }] }),
  auto: [8, {}, AUTO],
  empty: [0, { selector: { app: 'nothing' } }],
};
const WITHOUT_SLICES = {
  'external-name': { type: 'ExternalName', externalName: 'example.invalid' },
  selectorless: { selector: undefined },
};

/** Six ready pods, an unready one and one that is terminating, on two different ports. */
async function runPods(cluster, namespace) {
  const { client, nodes } = cluster;
  nodes.hold('ready', { namespace, labels: { id: '7' } });
  nodes.hold('finish', { namespace });
  await Promise.all(
    [1, 2, 3, 4, 5, 6, 7, 8].map(async (id) => {
      const ports = [{ name: 'http', containerPort: 8000 + (id % 2) }];
      const { metadata } = await client.create(Pods, {
        metadata: { namespace, name: `pod-${id}`, labels: { app: 'web', id: String(id) } },
        spec: {
          nodeName: `node-${1 + (id % 3)}`,
          hostname: `host-${id}`,
          subdomain: 'headless',
          containers: [{ name: 'app', image: 'app', ports }],
        },
      });
      await cluster.eventually(Pods, metadata, ({ status }) => status.phase === 'Running');
    }),
  );
  await client.delete(Pods, { namespace, name: 'pod-8' });
}

export async function settleServices(cluster) {
  const { client } = cluster;
  const namespace = await cluster.namespace('services');
  const create = (name, spec, metadata) =>
    client.create(Services, {
      metadata: { namespace, name, ...metadata },
      spec: { selector: { app: 'web' }, ports: [{ port: 80 }], ...spec },
    });
  const slicesOf = async (name) => {
    const labelSelector = `kubernetes.io/service-name=${name}`;
    return (await client.list(EndpointSlices, { namespace, labelSelector })).items;
  };

  await runPods(cluster, namespace);
  for (const [name, spec] of Object.entries(WITHOUT_SLICES)) await create(name, spec);
  await client.create(EndpointSlices, {
    metadata: { namespace, name: 'own', labels: { 'kubernetes.io/service-name': 'selectorless' } },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.1'] }],
  });
  for (const [name, [count, spec, metadata]] of Object.entries(SERVICES)) {
    await create(name, spec, metadata);
    await eventually(async () => {
      const slices = await slicesOf(name);
      expect(slices).not.toEqual([]);
      expect(endpointsOf(slices)).toHaveLength(count);
    });
  }
  await eventually(async () => endpointsOf(await slicesOf('auto')).some(({ hints }) => hints));
}
