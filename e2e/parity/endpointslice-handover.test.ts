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
  [7, { clusterIP: 'None', ports: [], trafficDistribution: 'PreferSameNode' }],
  [7, {}, AUTO],
  [0, { selector: { app: 'nothing' } }],
];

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
async function takeTurn(implementation) {
  const stages = await Promise.all(SERVICES.map(populate));
  await Promise.all(SERVICES.map(([, spec, metadata], i) => stages[i].service(spec, metadata)));
  const own = stages.map((web) => web.at('').namespace);
  const earlier = (await cluster.requests()).length;
  const manager = startManager(cluster, {
    implementation,
    controllers: ['endpointslice-controller'],
    flags: ['--max-endpoints-per-slice=3'],
  });
  try {
    for (const [i, [count]] of SERVICES.entries()) {
      await stages[i].until((slices) => slices.length > 0 && endpointsOf(slices).length, count);
    }
    await consistently(async () => {
      const writes = (await cluster.requests())
        .slice(earlier)
        .filter(({ resource, verb }) => resource === 'endpointslices' && !/list|watch/.test(verb));
      expect(writes.filter(({ namespace }) => !own.includes(namespace))).toEqual([]);
    });
  } finally {
    await manager.stop();
  }
}

it("takes over Go's slices without a write, and Go takes over ours", async () => {
  await takeTurn('go');
  await takeTurn('ours');
  await takeTurn('go');
});
