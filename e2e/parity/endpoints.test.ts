import { expect } from '@jest/globals';
import { controllerOf, Endpoints, EndpointSlices, Pods, Services } from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { CONTROLLERS, legacy, MIRRORING } from './endpoints.fixture.js';
import { MANAGED_BY, readiness } from './endpointslice.fixture.js';
import { workloads } from './workloads.fixture.js';

const TRIGGER_TIME = 'endpoints.kubernetes.io/last-change-trigger-time';
const MANAGED = { 'endpoints.kubernetes.io/managed-by': 'endpoint-controller' };
const LEADER = { 'control-plane.alpha.kubernetes.io/leader': '{}' };
const at = (...ips) => ips.map((ip) => ({ ip }));
const HTTP = [{ name: 'http', port: 80 }];
const EARLIER = {
  leftover: { labels: MANAGED },
  lock: { annotations: LEADER },
  'hand-written': {},
};

const { scenario, difference } = parity({
  controllers: CONTROLLERS,
  flags: ['--mirroring-max-endpoints-per-subset=3'],
  async prepare({ client }) {
    for (const [name, metadata] of Object.entries(EARLIER))
      await client.create(Endpoints, { metadata: { namespace: 'default', name, ...metadata } });
  },
});
const earlier = ({ cluster }, name) =>
  cluster.client.get(Endpoints, { namespace: 'default', name });

scenario('lists ready and unready pods, and drops those that end or are deleted', async (scene) => {
  const { client, pod, service, setStatus, subsets } = legacy(scene);
  const { metadata } = await service({}, { labels: { team: 'a' } });
  const empty = await subsets();
  expect(empty.metadata.labels).toEqual({ team: 'a', ...MANAGED });
  expect(empty.metadata.annotations).toEqual({ [TRIGGER_TIME]: metadata.creationTimestamp });
  const first = await pod(1, { spec: { hostname: 'one', subdomain: 'web' } });
  const second = await pod(2, { status: readiness(false) });
  const { name, namespace, uid } = first.metadata;
  expect((await subsets('80: 10.1.0.1 / 10.1.0.2')).subsets[0]).toMatchObject({
    addresses: [
      { hostname: 'one', nodeName: 'node-a', targetRef: { kind: 'Pod', namespace, name, uid } },
    ],
    ports: [{ port: 80, protocol: 'TCP' }],
  });
  await setStatus(2, readiness(true, '2026-02-02T00:00:00Z'));
  const both = await subsets('80: 10.1.0.1,10.1.0.2 / ');
  expect(both.metadata.annotations).toEqual({ [TRIGGER_TIME]: '2026-02-02T00:00:00Z' });
  await client.delete(Pods, second.metadata);
  await subsets('80: 10.1.0.1 / ');
  await setStatus(1, { phase: 'Succeeded', ...readiness(false) });
  await subsets();
});

scenario('groups ports by the pods that serve them', async (scene) => {
  const { pod, service, subsets } = legacy(scene);
  await pod(1, { ports: [{ name: 'web', containerPort: 8080 }] });
  await pod(2, { ports: [{ name: 'web', containerPort: 8081 }] });
  await pod(3);
  await service({
    ports: [
      { name: 'a', port: 1, targetPort: 'web' },
      { name: 'b', port: 2 },
      { name: 'c', port: 3 },
    ],
  });
  await subsets('2,3: 10.1.0.1,10.1.0.2,10.1.0.3 / ', '8080: 10.1.0.1 / ', '8081: 10.1.0.2 / ');
});

scenario('publishes terminating pods of a headless IPv6 Service without ports', async (scene) => {
  const { client, pod, service, subsets } = legacy(scene);
  await client.delete(Pods, (await pod(1, { status: readiness(false) })).metadata);
  await service({
    clusterIP: 'None',
    ports: [],
    ipFamilies: ['IPv6'],
    publishNotReadyAddresses: true,
  });
  const { metadata } = await subsets(': fd00:1::1 / ');
  expect(metadata.labels).toEqual({ 'service.kubernetes.io/headless': '', ...MANAGED });
});

scenario('remakes deleted Endpoints, and reports a refusal until it ends', async (scene) => {
  const { at: named, client, pod, service, subsets } = legacy(scene);
  await pod(1);
  await service();
  const { metadata } = await subsets('80: 10.1.0.1 / ');
  const lift = await workloads(scene).quota('count/endpoints', 0);
  const probe = { metadata: named('probe') };
  await eventually(() =>
    client.create(Endpoints, probe, { dryRun: true }).then(
      () => false,
      () => true,
    ),
  );
  await client.delete(Endpoints, metadata);
  await consistently(async () => !(await client.get(Endpoints, metadata)), { forMs: 1200 });
  await lift();
  await subsets('80: 10.1.0.1 / ');
});

scenario('deletes its own Endpoints whose Service is gone, and no leader lock', async (scene) => {
  await eventually(async () => !(await earlier(scene, 'leftover')));
  await consistently(async () => !!(await earlier(scene, 'lock')));
});

difference('leaves hand-written Endpoints that have no Service yet', async (scene) => {
  await eventually(async () => !(await earlier(scene, 'leftover')));
  await consistently(async () => !!(await earlier(scene, 'hand-written')));
});

difference("undoes another program's edit", async (scene) => {
  const { client, pod, service, subsets } = legacy(scene);
  await pod(1);
  await service();
  const { metadata } = await subsets('80: 10.1.0.1 / ');
  await client.patch(Endpoints, metadata, { subsets: null });
  await subsets('80: 10.1.0.1 / ');
});

scenario('mirrors hand-written Endpoints by family and ports, and follows them', async (scene) => {
  const { client, mirrored, service, write } = legacy(scene);
  const db = { ip: '10.2.0.3', hostname: 'db', nodeName: 'node-a' };
  const source = await write(
    [
      { addresses: at('10.2.0.1', 'fd00:2::1'), notReadyAddresses: at('10.2.0.2'), ports: HTTP },
      { addresses: [db], ports: [{ name: 'sql', port: 5432, appProtocol: 'pg' }] },
    ],
    {
      labels: { team: 'a' },
      annotations: {
        note: 'b',
        [TRIGGER_TIME]: 'x',
        'kubectl.kubernetes.io/last-applied-configuration': '{}',
      },
    },
  );
  await service({ selector: undefined });
  const slices = await mirrored('5432: 10.2.0.3', '80: 10.2.0.1,10.2.0.2?', '80: fd00:2::1');
  const slice = slices.find(({ ports }) => ports[0].port === 5432);
  expect(slice.ports).toEqual([{ name: 'sql', port: 5432, protocol: 'TCP', appProtocol: 'pg' }]);
  expect(slice.endpoints).toEqual([
    { addresses: [db.ip], conditions: { ready: true }, hostname: 'db', nodeName: 'node-a' },
  ]);
  expect(slice.metadata.labels).toEqual({
    team: 'a',
    'kubernetes.io/service-name': 'web',
    [MANAGED_BY]: MIRRORING,
  });
  expect(slice.metadata.annotations).toEqual({ note: 'b' });
  expect(controllerOf(slice)).toMatchObject({ kind: 'Endpoints', uid: source.metadata.uid });

  await client.patch(Endpoints, source.metadata, {
    subsets: [{ addresses: at('10.2.0.2'), ports: HTTP }],
  });
  const [last] = await mirrored('80: 10.2.0.2');
  await client.delete(EndpointSlices, last.metadata);
  await mirrored('80: 10.2.0.2');
  await client.delete(Endpoints, source.metadata);
  await mirrored();
});

scenario('mirrors ready addresses first when a subset is too large', async (scene) => {
  const { mirrored, service, write } = legacy(scene);
  await service({ selector: undefined });
  await write([
    {
      addresses: at('10.2.0.1', '10.2.0.2'),
      notReadyAddresses: at('10.2.0.3', '10.2.0.4'),
      ports: HTTP,
    },
  ]);
  await mirrored('80: 10.2.0.1,10.2.0.2,10.2.0.3?');
  await workloads(scene).event(
    'endpoint-slice-mirroring-controller Warning TooManyAddressesToMirror: A max of 3 addresses can be mirrored to EndpointSlices per Endpoints subset. 1 addresses were skipped',
  );
});

for (const [what, resource, changes] of [
  ['the Service gains a selector', Services, { spec: { selector: { app: 'none' } } }],
  [
    'the Endpoints opt out',
    Endpoints,
    { metadata: { labels: { 'endpointslice.kubernetes.io/skip-mirror': 'true' } } },
  ],
  ['the Endpoints become a leader lock', Endpoints, { metadata: { annotations: LEADER } }],
]) {
  scenario(`deletes the mirrors when ${what}`, async (scene) => {
    const { client, mirrored, service, write } = legacy(scene);
    await service({ selector: undefined });
    const { metadata } = await write([{ addresses: at('10.2.0.1'), ports: HTTP }]);
    await mirrored('80: 10.2.0.1');
    await client.patch(resource, metadata, changes);
    await mirrored();
  });
}
