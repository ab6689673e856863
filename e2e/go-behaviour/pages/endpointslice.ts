import { expect } from '@jest/globals';
import { EndpointSlices, Nodes, Pods, Services } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import {
  AUTO,
  endpointsOf,
  makeNodes,
  MANAGED_BY,
  stage,
  ZONE,
} from '../../parity/endpointslice.fixture.js';
import { becomes, eventCounts, page, settlesAt, stays, touch } from '../page.js';

let nodesMade;
const { row, rowAlone } = page('endpointslice', {
  controllers: ['endpointslice'],
  flags: ['--max-endpoints-per-slice=2'],
  prepare: (cluster) => (nodesMade ??= makeNodes(cluster).then(() => [])),
});

/** A Service with a pod on each of `nodes`, once Go has listed them. */
async function serve(scene, nodes = ['node-a'], spec = {}, metadata = {}) {
  const web = stage(scene);
  await Promise.all(nodes.map((node, i) => web.pod(i + 1, { node })));
  await web.service(spec, metadata);
  await web.lists(...nodes.map((_, i) => i + 1));
  const endpoints = async () => endpointsOf(await web.slices());
  return {
    ...web,
    first: (await web.slices())[0],
    count: async () => (await web.slices()).length,
    zones: async () => (await endpoints()).map(({ zone }) => zone),
    hints: async () =>
      (await endpoints()).flatMap(({ hints }) => hints?.forZones[0].name ?? []).sort(),
    touch: () => touch(Services, web.at('web')),
  };
}
const nodesIn = (zones) => [...zones].map((zone) => `node-${zone}`);
const updatesOf = ({ go, namespace }) => ({
  match: { verb: 'update', resource: 'endpointslices', namespace },
  all() {
    return go.proxy.matching(this.match);
  },
});

// It comes first, since the gauge counts every Service of the cluster.
rowAlone('Gauges of a dual-stack Service', async (scene) => {
  const go = await scene.start({ serves: true });
  const web = stage(scene);
  await web.pod(1);
  await web.service({ ipFamilyPolicy: 'RequireDualStack' });
  await web.lists(1, 1);
  const gauge = async () =>
    /^endpoint_slice_controller_endpoints_desired (.*)/m.exec(await go.metrics())?.[1];
  await settlesAt(gauge, '1');
});

row('A node comes, goes or changes zone', async (scene) => {
  const { client } = scene.cluster;
  const node = { name: scene.namespace };
  const inZone = (zone) => ({ metadata: { ...node, labels: { [ZONE]: zone } } });
  await client.create(Nodes, inZone('x'));
  const web = await serve(scene, [node.name]);
  await stays(web.zones, ['x']);
  await client.patch(Nodes, node, inZone('y'));
  await stays(web.zones, ['x']);
  await web.touch();
  await settlesAt(web.zones, ['y']);
  await client.delete(Nodes, node);
  await stays(web.zones, ['y']);
  await web.touch();
  await becomes(web.zones, []);
  await client.create(Nodes, inZone('z'));
  await becomes(web.zones, ['z']);
});

row('Pods come or go in quick succession', async (scene) => {
  const web = await serve(scene, nodesIn('aa'));
  const updates = updatesOf(scene);
  // Ends once two writes have come well within the second that we would have waited.
  await eventually(async () => {
    for (const app of ['other', 'web']) {
      const before = updates.all().length;
      await web.client.patch(Pods, web.at('pod-1'), { metadata: { labels: { app } } });
      await eventually(() => updates.all().length > before);
    }
    const [left, joined] = updates.all().slice(-2);
    return joined.atMs - left.atMs < 500;
  });
});

row("A pod's address is loopback, link-local or unspecified", async (scene) => {
  const web = stage(scene);
  // First, so that Go's cache never has the sound pod alone.
  await web.pod(2, { status: { podIPs: [{ ip: '127.0.0.1' }] } });
  await web.pod(1);
  await web.service();
  const message = expect.stringContaining('loopback');
  await web.event({ reason: 'FailedToUpdateEndpointSlices', message });
  expect(await web.slices()).toEqual([]);
});

row('The selector is removed', async (scene) => {
  const web = await serve(scene);
  await web.editService({ spec: { selector: null } });
  await stays(
    async () => [await web.slices(), await eventCounts(scene.namespace)],
    [[web.first], {}],
  );
});

row('A slice is left terminating', async (scene) => {
  const web = await serve(scene);
  const { metadata } = web.first;
  await web.client.patch(EndpointSlices, metadata, {
    metadata: { finalizers: ['example.com/hold'] },
  });
  await stays(web.count, 1);
  await web.client.delete(EndpointSlices, metadata);
  await stays(web.count, 1);
  await web.touch();
  await stays(async () => (await web.slices()).map((one) => one.metadata.uid), [metadata.uid]);
  await web.client.patch(EndpointSlices, metadata, { metadata: { finalizers: null } });
  await web.until((all) => all.map((one) => one.metadata.uid === metadata.uid), [false]);
});

row('A slice is relabelled for another manager', async (scene) => {
  const web = await serve(scene);
  await stays(web.count, 1);
  const labels = { [MANAGED_BY]: 'other' };
  await web.client.patch(EndpointSlices, web.first.metadata, { metadata: { labels } });
  await stays(web.count, 0);
  await web.touch();
  await stays(web.count, 0);
});

row('Ports change on a Service with several slices', async (scene) => {
  const web = await serve(scene, nodesIn('aaaaaa'));
  let port = 80;
  // Go fills the slices in a random order, which may happen to be the old one.
  await eventually(async () => {
    const release = scene.go.proxy.inject(updatesOf(scene).match, { type: 'hold' });
    await web.editService({ spec: { ports: [{ port: ++port }] } });
    const isNew = (slice) => slice.ports[0].port === port;
    const between = await web.until((all) => all.filter(isNew).length, 1);
    release();
    await web.until((all) => all.every(isNew), true);
    return new Set(endpointsOf(between).map(({ targetRef }) => targetRef.name)).size < 6;
  });
});

row("Hints stay disabled, or a pod's node stays missing", async (scene) => {
  const web = await serve(scene, ['node-a'], {}, AUTO);
  const repeats = (reason) =>
    eventually(async () => (await web.touch(), (await eventCounts(scene.namespace))[reason] >= 4));
  await repeats('TopologyAwareHintsDisabled');
  await web.editService({ metadata: { annotations: null } });
  await web.pod(2, { node: 'missing' });
  await repeats('FailedToUpdateEndpointSlices');
});

row('A write keeps failing', async (scene) => {
  const { go, namespace } = scene;
  const web = stage(scene);
  go.proxy.inject(
    { verb: 'create', resource: 'endpointslices', namespace },
    { type: 'refuse', code: 500 },
  );
  await web.service();
  const logged = (words) =>
    go
      .output()
      .split('\n')
      .filter((line) => words.test(line) && line.includes(namespace));
  // Each change spends a retry, which saves waiting for hours of back-off.
  await eventually(
    async () => (await touch(Services, web.at('web')), logged(/dropping/i).length > 0),
  );
  const lines = logged(/retrying|dropping/i);
  expect(lines.findIndex((line) => /dropping/i.test(line))).toBe(15);
});

row('A headless Service has no ports', async (scene) => {
  const web = await serve(scene, ['node-a'], { clusterIP: 'None', ports: [] });
  await eventually(async () => (await web.touch(), updatesOf(scene).all().length >= 4));
});

row('A selector is changed', async (scene) => {
  const web = await serve(scene);
  await web.client.delete(Pods, web.at('pod-1'), { gracePeriodSeconds: 0 });
  await web.pod(2, { metadata: { labels: { app: 'other' } } });
  await web.lists();
  await web.editService({ spec: { selector: { app: 'other' } } });
  const [{ metadata }] = await web.lists(2);
  expect(metadata.annotations).toEqual({
    'endpoints.kubernetes.io/last-change-trigger-time': '2026-01-01T00:00:00Z',
  });
});

rowAlone('--max-endpoints-per-slice is lowered', async (scene) => {
  const go = await scene.start();
  const web = await serve(scene, nodesIn('aa'));
  await go.stop();
  await scene.start({ flags: ['--max-endpoints-per-slice=1'] });
  await web.pod(3);
  await web.until((all) => all.map(({ endpoints }) => endpoints.length).sort(), [1, 2]);
  await stays(web.count, 2);
});

rowAlone("Auto hints are worked out after an endpoint's change", async (scene) => {
  await scene.start({ flags: ['--max-endpoints-per-slice=1'] });
  const web = await serve(scene, nodesIn('cccccaaaaabbbbb'), {}, AUTO);
  await settlesAt(web.hints, [...'aaaaabbbbbccccc']);
  // Of 13 endpoints each zone needs 4.
  for (const id of [1, 2])
    await web.client.delete(Pods, web.at(`pod-${id}`), { gracePeriodSeconds: 0 });
  await settlesAt(web.hints, [...'aaaaabbbbbccc']);
});

rowAlone("A node's CPU changes", async (scene) => {
  await scene.start();
  const web = await serve(scene, nodesIn('abc'), {}, AUTO);
  const setStatus = (name, status) =>
    web.client.patch(Nodes, { name }, { status }, { subresource: 'status' });
  await settlesAt(web.hints, [...'abc']);
  try {
    await setStatus('node-a', { allocatable: { cpu: '400' } });
    await stays(web.hints, [...'abc']);
    await web.client.create(Nodes, { metadata: { name: scene.namespace } });
    await becomes(web.hints, []);
  } finally {
    await setStatus('node-a', { allocatable: { cpu: '4' } });
  }
});

rowAlone('The manager starts', async (scene) => {
  let go = await scene.start();
  const web = await serve(scene, nodesIn('abc'), {}, AUTO);
  await becomes(web.hints, [...'abc']);
  const dropsHints = async () => {
    await go.stop('SIGKILL');
    go = await scene.start({ flags: ['--concurrent-service-endpoint-syncs=50'] });
    await stays(web.count, 2, 2000);
    return updatesOf({ ...scene, go }).all().length > 0;
  };
  // It is a race within Go, which few starts lose.
  await eventually(dropsHints, { timeoutMs: 600_000 });
  await web.event({ reason: 'TopologyAwareHintsDisabled' });
});
