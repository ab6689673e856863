import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { consistently, startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';
import { AUTO, endpointsOf, makeNodes, readiness, stage } from './endpointslice.fixture.js';

const NAMED_PORTS = [
  { name: 'z', port: 80, targetPort: 'http', appProtocol: 'http' },
  { name: 'y', port: 81, protocol: 'UDP' },
  { name: 'x', port: 82, protocol: 'SCTP' },
];
/** Each Service, and how many endpoints the seven pods give it. */
const SERVICES = [
  [14, { ports: NAMED_PORTS, ipFamilyPolicy: 'RequireDualStack' }, { labels: { team: 'x' } }],
  [7, { clusterIP: 'None', trafficDistribution: 'PreferSameNode' }],
  [0, { selector: { app: 'nothing' } }],
  [7, {}, AUTO],
];

const PORTLESS = [7, { clusterIP: 'None', ports: [] }];

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ audit: true });
  await makeNodes(cluster);
});
afterAll(() => cluster?.stop());

async function populate() {
  const web = stage({ cluster, namespace: await cluster.namespace() });
  for (const id of [1, 2, 3, 4, 5, 6, 7]) {
    await web.pod(id, {
      node: id === 1 ? 'node-b' : 'node-a',
      ports: [{ name: 'http', containerPort: 8000 + (id % 2) }],
      spec: { hostname: `host-${id}`, subdomain: 'web' },
      status: readiness(id < 7),
    });
  }
  return web;
}

/** Has a manager make slices for new Services, and checks that it writes to no older slice. */
async function takeTurn(implementation, services, unstable = []) {
  const stages = await Promise.all(services.map(populate));
  const namespaces = stages.map((web) => web.at('').namespace);
  const earlier = (await cluster.requests()).length;
  const manager = startManager(cluster, {
    implementation,
    controllers: ['endpointslice-controller'],
    flags: ['--max-endpoints-per-slice=3'],
  });
  // As it starts, Go may reach a Service before it has weighed the zones, and then drops its hints.
  const hasRaced = (namespace) =>
    new RegExp(`Nodes only ready in one zone.*key="${namespace}/`).test(manager.output());
  const isExcused = (namespace) =>
    [...namespaces, ...unstable].includes(namespace) || hasRaced(namespace);
  try {
    for (const [i, [count, spec, metadata]] of services.entries()) {
      await stages[i].service(spec, metadata);
      await stages[i].until((slices) => slices.length > 0 && endpointsOf(slices).length, count);
    }
    await consistently(async () => {
      const writes = (await cluster.requests())
        .slice(earlier)
        .filter(({ resource, verb }) => resource === 'endpointslices' && !/list|watch/.test(verb));
      expect(writes.filter(({ namespace }) => !isExcused(namespace))).toEqual([]);
    });
  } finally {
    await manager.stop();
  }
  return namespaces;
}

it("takes over Go's slices without a write, and Go takes over ours", async () => {
  const [portless] = await takeTurn('go', [PORTLESS, ...SERVICES]);
  await takeTurn('ours', SERVICES);
  // Go rewrites the slices of a Service without ports at every sync, even those that it made.
  await takeTurn('go', SERVICES.slice(0, 1), [portless]);
});
