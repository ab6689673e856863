import { Nodes } from '@kcm/core';
import { parity } from '../harness/parity.js';
import { serverIsAtLeast } from '../harness/server-version.js';
import { AUTO, endpointsOf, makeNodes, readiness, stage, ZONE } from './endpointslice.fixture.js';

const { scenario, difference } = parity({
  controllers: ['endpointslice-controller'],
  prepare: makeNodes,
});
const hints = (endpoint) => endpoint.hints;
const served = (slices) =>
  endpointsOf(slices)
    .map((one) => one.hints?.forZones[0].name ?? '-')
    .sort()
    .join('');

scenario('trafficDistribution gives ready endpoints their own zone and node', async (scene) => {
  const web = stage(scene);
  await web.pod(1);
  await web.pod(2, { node: 'plain' });
  await web.pod(3, { status: readiness(false) });
  await web.service();
  const forZones = [{ name: 'a' }];
  const none = { 1: undefined, 2: undefined, 3: undefined };
  const byZone = { 1: { forZones } };
  const byNode = {
    1: { forZones, forNodes: [{ name: 'node-a' }] },
    2: { forNodes: [{ name: 'plain' }] },
  };
  // An older server refuses these values.
  const newer = [
    ['PreferSameNode', byNode],
    ['PreferSameZone', byZone],
  ];
  for (const [trafficDistribution, expected] of [
    ['PreferClose', byZone],
    ...(serverIsAtLeast('1.34') ? newer : []),
    [null, {}],
  ]) {
    await web.editService({ spec: { trafficDistribution } });
    await web.endpoints(hints, { ...none, ...expected });
  }
});

scenario('Auto shares endpoints among zones, or says why it cannot', async (scene) => {
  const web = stage(scene);
  const disabled = (why) =>
    web.event({
      type: 'Warning',
      reason: 'TopologyAwareHintsDisabled',
      message: `${why}, addressType: IPv4`,
    });
  await web.pod(1);
  await web.pod(2);
  await web.service({}, AUTO);
  await disabled('Insufficient number of endpoints (2 endpoints, 3 zones)');
  await web.pod(3);
  await web.until(served, 'abc');
  await web.event({
    type: 'Normal',
    reason: 'TopologyAwareHintsEnabled',
    message: 'Topology Aware Hints has been enabled, addressType: IPv4',
  });
  await web.pod(4);
  await web.until(served, '----');
  await disabled(
    'Unable to allocate minimum required endpoints to each zone without exceeding overload threshold (4 endpoints, 3 zones)',
  );
  await web.pod(5);
  await web.pod(6, { node: 'plain' });
  await disabled('One or more endpoints do not have a zone specified');
  await web.setStatus(6, readiness(false));
  await web.pod(7, { node: 'node-b' });
  await web.until(served, '-aabbcc');
  await web.editService({ metadata: { annotations: null } });
  await web.until(served, '-------');
  await disabled('Topology Aware Hints has been disabled');
});

difference("a node's new zone reaches its endpoints and hints at once", async (scene) => {
  const web = stage(scene);
  const name = scene.namespace;
  await web.client.create(Nodes, { metadata: { name } });
  await web.pod(1, { node: name });
  await web.service({ trafficDistribution: 'PreferClose' });
  await web.until(served, '-');
  for (const zone of ['x', 'y']) {
    await web.client.patch(Nodes, { name }, { metadata: { labels: { [ZONE]: zone } } });
    await web.endpoints((one) => [one.zone, one.hints], {
      1: [zone, { forZones: [{ name: zone }] }],
    });
  }
});

difference(
  "Auto follows a change in a zone's CPU",
  async (scene) => {
    const web = stage(scene);
    const setCpu = (cpu) =>
      web.client.patch(
        Nodes,
        { name: 'node-c' },
        { status: { allocatable: { cpu } } },
        { subresource: 'status' },
      );
    await Promise.all([1, 2, 3, 4].map((id) => web.pod(id)));
    await web.service({}, AUTO);
    await web.until(served, '----');
    await setCpu('8');
    await web.until(served, 'abcc');
    await setCpu('4');
    await web.until(served, '----');
  },
  { alone: true },
);
