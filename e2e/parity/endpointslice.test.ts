import { expect } from '@jest/globals';
import { EndpointSlices, Nodes, Pods, Services } from '@kcm/core';
import { consistently } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import {
  endpointsOf,
  makeNodes,
  MANAGED_BY,
  MANAGER,
  readiness,
  stage,
} from './endpointslice.fixture.js';

const TRIGGER_TIME = 'endpoints.kubernetes.io/last-change-trigger-time';
const { scenario, difference } = parity({
  controllers: ['endpointslice-controller'],
  flags: ['--max-endpoints-per-slice=3'],
  prepare: makeNodes,
});
const versions = (slices) => slices.map(({ metadata }) => metadata.resourceVersion);
const count = (slices) => slices.length;

scenario('a Service has a placeholder, which its first pod fills', async (scene) => {
  const web = stage(scene);
  const labels = { team: 'x', constructor: 'y' };
  const reserved = { [MANAGED_BY]: 'me', 'service.kubernetes.io/headless': '' };
  const { metadata } = await web.service({}, { labels: { ...labels, ...reserved } });
  const [empty] = await web.until(count, 1);
  expect(empty).toMatchObject({ addressType: 'IPv4', endpoints: null, ports: null });
  expect(empty.metadata.generateName).toBe('web-');
  const ours = { 'kubernetes.io/service-name': 'web', [MANAGED_BY]: MANAGER };
  expect(empty.metadata.labels).toEqual({ ...labels, ...ours });
  expect(empty.metadata.annotations).toEqual({ [TRIGGER_TIME]: metadata.creationTimestamp });
  const owner = { apiVersion: 'v1', kind: 'Service', name: 'web', uid: metadata.uid };
  expect(empty.metadata.ownerReferences).toEqual([
    { ...owner, controller: true, blockOwnerDeletion: true },
  ]);

  const pod = await web.pod(1, { spec: { hostname: 'one', subdomain: 'web' } });
  const [filled] = await web.lists(1);
  expect(filled.metadata.name).toBe(empty.metadata.name);
  expect(filled.ports).toEqual([{ name: '', port: 80, protocol: 'TCP' }]);
  expect(filled.endpoints).toEqual([
    {
      addresses: ['10.1.0.1'],
      conditions: { ready: true, serving: true, terminating: false },
      hostname: 'one',
      nodeName: 'node-a',
      zone: 'a',
      targetRef: { kind: 'Pod', ...web.at('pod-1'), uid: pod.metadata.uid },
    },
  ]);

  const stamp = ([slice]) => slice.metadata.annotations?.[TRIGGER_TIME];
  await web.setStatus(1, readiness(false, '2026-02-02T00:00:00Z'));
  await web.until(stamp, '2026-02-02T00:00:00Z');
  await web.editService({ metadata: { labels: null } });
  expect(stamp(await web.until(([slice]) => slice.metadata.labels, ours))).toBeUndefined();
  await web.client.delete(Pods, web.at('pod-1'), { gracePeriodSeconds: 0 });
  expect(await web.lists()).toMatchObject([{ ports: null }]);
});

scenario('conditions follow readiness, deletion and publishNotReadyAddresses', async (scene) => {
  const web = stage(scene);
  await web.pod(1, { spec: { hostname: 'one', subdomain: 'other' } });
  await web.pod(2, { status: readiness(false) });
  await web.pod(3);
  await web.pod(4, { status: { phase: 'Succeeded' } });
  await web.pod(5, { status: { phase: 'Failed' } });
  await web.pod(6, { status: { podIPs: null } });
  await web.pod(7, { metadata: { labels: { app: 'other' } } });
  await web.service();
  expect(endpointsOf(await web.lists(1, 2, 3)).filter(({ hostname }) => hostname)).toEqual([]);
  await web.client.delete(Pods, web.at('pod-3'));
  const states = ({ conditions }) =>
    Object.keys(conditions)
      .filter((key) => conditions[key])
      .join();
  await web.endpoints(states, { 1: 'ready,serving', 2: '', 3: 'serving,terminating' });
  await web.editService({ spec: { publishNotReadyAddresses: true } });
  await web.endpoints(states, { 1: 'ready,serving', 2: 'ready', 3: 'ready,serving,terminating' });
  await web.setStatus(1, { phase: 'Failed', ...readiness(false) });
  await web.lists(2, 3);
  await web.client.patch(Pods, web.at('pod-2'), { metadata: { labels: { app: 'other' } } });
  await web.lists(3);
  await web.client.patch(Pods, web.at('pod-7'), { metadata: { labels: { app: 'web' } } });
  await web.lists(3, 7);
});

scenario('slices follow the address families', async (scene) => {
  const web = stage(scene);
  const addresses = (slices) =>
    slices
      .map((slice) => `${slice.addressType} ${endpointsOf([slice]).map((one) => one.addresses)}`)
      .sort();
  await web.pod(1);
  await web.service({ ipFamilies: ['IPv6'] });
  await web.until(addresses, ['IPv6 fd00:1::1']);
  await web.editService({ spec: { ipFamilyPolicy: 'RequireDualStack' } });
  await web.until(addresses, ['IPv4 10.1.0.1', 'IPv6 fd00:1::1']);
  await web.setStatus(1, { podIP: '10.1.0.9', podIPs: [{ ip: '10.1.0.9' }] });
  await web.until(addresses, ['IPv4 10.1.0.9', 'IPv6 ']);
  await web.editService({ spec: { ipFamilyPolicy: 'SingleStack' } });
  await web.until(addresses, ['IPv6 ']);
});

scenario('pods share a slice when their named ports resolve alike', async (scene) => {
  const web = stage(scene);
  const http = (containerPort, protocol = 'TCP') => [{ name: 'http', containerPort, protocol }];
  const init = (restartPolicy) => ({
    initContainers: [{ name: 'init', image: 'x', restartPolicy, ports: http(9090) }],
  });
  await web.pod(1, { ports: http(8080) });
  await web.pod(2, { ports: http(9090) });
  await web.pod(3, { spec: init('Always') });
  await web.pod(4, { spec: init(undefined) });
  await web.pod(5, { ports: http(8080, 'UDP') });
  await web.service({
    ports: [
      { name: 'a', port: 80, targetPort: 'http', appProtocol: 'kubernetes.io/h2c' },
      { name: 'b', port: 81, targetPort: 7, protocol: 'SCTP' },
    ],
  });
  const a = { name: 'a', protocol: 'TCP', appProtocol: 'kubernetes.io/h2c' };
  const b = { name: 'b', protocol: 'SCTP', port: 7 };
  const portsByPods = (slices) =>
    Object.fromEntries(
      slices.map(({ endpoints, ports }) => [
        endpoints.map(({ targetRef }) => targetRef.name).sort(),
        ports.toSorted((x, y) => x.name.localeCompare(y.name)),
      ]),
    );
  await web.until(portsByPods, {
    'pod-1': [{ ...a, port: 8080 }, b],
    'pod-2,pod-3': [{ ...a, port: 9090 }, b],
    'pod-4,pod-5': [b],
  });
});

scenario('a headless Service is labelled so, and needs no ports', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service({ clusterIP: 'None', ports: [] });
  const [slice] = await web.lists(1);
  expect(slice.ports).toBeNull();
  expect(slice.metadata.labels['service.kubernetes.io/headless']).toBe('');
  await web.editService({ spec: { ports: [{ port: 53, protocol: 'UDP' }] } });
  await web.until(
    (slices) => slices.map(({ ports }) => ports),
    [[{ name: '', port: 53, protocol: 'UDP' }]],
  );
});

scenario("ExternalName, no selector and another manager's slice are left alone", async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service({ type: 'ExternalName', externalName: 'localhost' }, { name: 'external' });
  await web.service({ selector: {} }, { name: 'manual' });
  const labels = { 'kubernetes.io/service-name': 'web', [MANAGED_BY]: 'mesh' };
  const foreign = await web.client.create(EndpointSlices, {
    metadata: { ...web.at('foreign'), labels },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['10.2.0.1'] }],
  });
  await web.service();
  const expected = versions([foreign, ...(await web.lists(1))]);
  await consistently(async () => {
    const { items } = await web.client.list(EndpointSlices, { namespace: scene.namespace });
    expect(versions(items)).toEqual(expected);
  });
});

scenario('a pod whose node is missing holds up no other', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.pod(2, { node: 'vanished' });
  await web.service();
  await web.lists(1);
  const key = `${scene.namespace}/web`;
  await web.event({
    reason: 'FailedToUpdateEndpointSlices',
    message: `Error updating Endpoint Slices for Service ${key}: skipping Pod pod-2 for Service ${key}: Node vanished Not Found`,
  });
  await web.editService({ spec: { publishNotReadyAddresses: true } });
  await web.lists(1, 2);
});

scenario("one pod's change rewrites one slice, and an idle change none", async (scene) => {
  const web = stage(scene);
  const ids = [1, 2, 3, 4, 5, 6, 7];
  await Promise.all(ids.map((id) => web.pod(id)));
  // Slices are filled to the brim only with pods that the manager knows when the Service comes.
  const witness = stage(scene, 'witness');
  await witness.service();
  await witness.lists(...ids);
  await web.service();
  const before = await web.lists(...ids);
  expect(before.map(({ endpoints }) => endpoints.length).sort()).toEqual([1, 3, 3]);
  for (const id of ids) {
    await web.client.patch(Pods, web.at(`pod-${id}`), { metadata: { labels: { extra: 'x' } } });
  }
  await web.setStatus(4, readiness(false));
  const unready = (slices) => endpointsOf(slices).filter(({ conditions }) => !conditions.ready);
  const after = await web.until((slices) => unready(slices).length, 1);
  expect(versions(after).filter((version) => !versions(before).includes(version))).toHaveLength(1);
});

scenario('a slice that is edited or deleted is repaired or replaced', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service();
  const [first] = await web.lists(1);
  await web.client.patch(EndpointSlices, first.metadata, { endpoints: [] });
  const [repaired] = await web.lists(1);
  await web.client.delete(EndpointSlices, repaired.metadata);
  await web.lists(1);
});

difference('a slice that is relabelled for another manager is replaced', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service();
  const [slice] = await web.lists(1);
  const given = { metadata: { labels: { [MANAGED_BY]: 'mesh' } } };
  await web.client.patch(EndpointSlices, slice.metadata, given);
  await web.lists(1);
});

difference('a slice that is left terminating is replaced at once', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service();
  const [{ metadata }] = await web.lists(1);
  await web.client.patch(EndpointSlices, metadata, { metadata: { finalizers: ['a.io/b'] } });
  await web.client.delete(EndpointSlices, metadata);
  const live = (slices) => slices.filter((slice) => !slice.metadata.deletionTimestamp);
  await web.until((slices) => endpointsOf(live(slices)).length, 1);
});

difference('a Service and pods made again in a tight loop always converge', async (scene) => {
  const web = stage(scene);
  let [service, pod] = await Promise.all([web.service(), web.pod(1)]);
  for (let round = 0; round < 15; round++) {
    await web.client.delete(Services, service.metadata);
    await web.client.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
    [service, pod] = await Promise.all([web.service(), web.pod(1)]);
  }
  const uids = (slice) => [
    slice.metadata.ownerReferences[0].uid,
    ...endpointsOf([slice]).map(({ targetRef }) => targetRef.uid),
  ];
  await web.until((slices) => slices.map(uids), [[service.metadata.uid, pod.metadata.uid]]);
});

difference('removing the selector posts a warning about the slices that stay', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.service();
  const before = await web.lists(1);
  await web.editService({ spec: { selector: null } });
  await web.event({ type: 'Warning', reason: 'StaleEndpointSlices' });
  expect(await web.slices()).toEqual(before);
});

difference('a node that comes or goes changes its endpoints at once', async (scene) => {
  const web = stage(scene);
  const name = scene.namespace;
  await web.pod(1);
  await web.pod(2, { node: name });
  await web.service();
  await web.lists(1);
  await web.client.create(Nodes, { metadata: { name } });
  await web.lists(1, 2);
  await web.client.delete(Nodes, { name });
  await web.lists(1);
});

difference('a Service deleted in the foreground gets no new slices', async (scene) => {
  const web = stage(scene);
  await web.service();
  const [slice] = await web.until(count, 1);
  await web.client.delete(Services, web.at('web'), { propagationPolicy: 'Foreground' });
  await web.client.delete(EndpointSlices, slice.metadata);
  await consistently(async () => expect(await web.slices()).toEqual([]), { forMs: 2500 });
});
