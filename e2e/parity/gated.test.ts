import { expect } from '@jest/globals';
import {
  conditionOf,
  DeviceClasses,
  DeviceTaintRules,
  StorageVersionMigrations,
  timestamp,
} from '@kcm/core';
import { implementation, parity } from '../harness/parity.js';
import {
  GATED_CLUSTER,
  GATED_CONTROLLERS,
  GATES,
  migrate,
  outdatedKind,
  poolIn,
  reaches,
  serversIn,
  TAINT,
  tolerating,
} from './gated.fixture.js';

let outdated;
const { scenario, difference } = parity({
  controllers: GATED_CONTROLLERS,
  flags: [GATES],
  cluster: GATED_CLUSTER,
  // Go looks for new kinds only every 30 s.
  prepare: async (cluster) => (outdated = await outdatedKind(cluster, 'example.com')),
});

/** Go writes these events for a lone eviction, but loses most of them beside the other scenarios. */
const KEEPS_EVENTS = implementation === 'ours';

const cel = (expression) => [{ cel: { expression } }];

scenario("evicts the users of a device for its driver's NoExecute taint", async (scene) => {
  const p = poolIn(scene);
  await Promise.all([p.use('broken'), p.use('sound'), p.use('drained')]);
  await p.use('tolerated', tolerating({}));
  await p.pod('unreserved', { claims: { a: 'broken' }, nodeName: 'n' });
  await p.publish([
    { name: 'broken', taints: [TAINT] },
    { name: 'tolerated', taints: [TAINT] },
    { name: 'drained', taints: [{ ...TAINT, effect: 'NoSchedule' }] },
    { name: 'sound' },
  ]);
  expect(conditionOf(await p.goes('broken'), 'DisruptionTarget')).toMatchObject({
    status: 'True',
    reason: 'DeletionByDeviceTaintManager',
    message: 'Device Taint manager: deleting due to NoExecute taint',
  });
  if (KEEPS_EVENTS) {
    expect(await p.event('broken', 'DeviceTaintManagerEviction')).toMatchObject({
      message: 'Marking for deletion',
      source: { component: 'device-taint-eviction-controller' },
    });
  }
  await p.stay('sound', 'drained', 'tolerated', 'unreserved');
});

scenario(
  "counts the shortest toleration from the taint's time, and calls it off",
  async (scene) => {
    const p = poolIn(scene);
    const long = tolerating({ tolerationSeconds: 7200 });
    await p.use('long', long);
    await p.use('short', [...long, ...tolerating({ operator: 'Equal', tolerationSeconds: 3602 })]);
    await p.publish([{ name: 'long' }, { name: 'short' }]);
    const timeAdded = timestamp(Date.now() - 3_600_000);
    const rule = await p.rule({}, { ...TAINT, timeAdded });
    await p.goes('short');
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(timeAdded) + 3_602_000);
    await p.client.delete(DeviceTaintRules, rule.metadata);
    if (KEEPS_EVENTS) await p.event('long', 'DeviceTaintManagerEviction', 'Cancelling deletion');
    await p.stay('long');
  },
);

scenario('taints the device that a rule names', async (scene) => {
  const p = poolIn(scene);
  await p.publish([{ name: 'a' }, { name: 'b' }]);
  await p.rule({ driver: 'gpu.example.com', device: 'a' });
  await Promise.all([p.use('b'), p.use('a')]);
  await p.goes('a');
  await p.stay('b');
});

scenario("taints the devices that a rule's class and expressions select", async (scene) => {
  const p = poolIn(scene);
  const device = (name, version, value) => ({
    name,
    attributes: { firmware: { version } },
    capacity: { memory: { value } },
  });
  await Promise.all(['both', 'new', 'small', 'plain'].map((name) => p.use(name)));
  await p.publish([
    device('both', '1.9.0', '2Gi'),
    device('new', '1.10.0', '2Gi'),
    device('small', '1.9.0', '1Gi'),
    { name: 'plain' },
  ]);
  const isOld = 'device.attributes["gpu.example.com"].firmware.isLessThan(semver("1.10.0"))';
  const isLarge = 'device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("1Gi"))';
  await p.rule({ deviceClassName: scene.namespace, selectors: cel(isOld) });
  await p.stay('both');
  await p.client.create(DeviceClasses, {
    metadata: { name: scene.namespace },
    spec: { selectors: cel(isLarge) },
  });
  await p.goes('both');
  await p.stay('new', 'small', 'plain');
});

difference('a toleration without an effect covers NoExecute', async (scene) => {
  const p = poolIn(scene);
  await Promise.all([p.use('a', tolerating({ effect: undefined })), p.use('b')]);
  await p.publish(['a', 'b'].map((name) => ({ name, taints: [TAINT] })));
  await p.goes('b');
  await p.stay('a');
});

difference(
  'a rule without a selector taints nothing',
  async (scene) => {
    const p = poolIn(scene);
    await p.publish([{ name: 'a' }]);
    await p.use('a');
    const rule = await p.rule(undefined);
    await p.stay('a').finally(() => p.client.delete(DeviceTaintRules, rule.metadata));
  },
  { alone: true },
);

scenario('drops the entries of apiservers that have gone, and then the object', async (scene) => {
  const s = serversIn(scene);
  await Promise.all([s.start('a'), s.start('b'), s.start('other', {})]);
  await s.report({ a: 'v1', b: 'v2', other: 'v1', unknown: 'v1' });
  expect((await s.lists('a', 'b')).status.conditions).toMatchObject([
    {
      type: 'AllEncodingVersionsEqual',
      status: 'False',
      reason: 'CommonEncodingVersionUnset',
      message: 'Common encoding version unset',
    },
  ]);
  await s.stop('a');
  expect((await s.lists('b')).status).toMatchObject({
    commonEncodingVersion: 'v2',
    conditions: [
      {
        status: 'True',
        reason: 'CommonEncodingVersionSet',
        message: 'Common encoding version set',
      },
    ],
  });
  await s.stop('b');
  await s.gone();
});

scenario('stores every object of a resource anew', async ({ cluster }) => {
  expect(await outdated.untouched()).toHaveLength(3);
  const migration = await migrate(cluster, outdated.Widgets);
  await cluster.eventually(StorageVersionMigrations, migration.metadata, ({ status }) =>
    Boolean(status.resourceVersion),
  );
  // Go waits for its cache to reach that version, which on this etcd takes a write.
  await cluster.client.delete(outdated.Widgets, { namespace: 'default', name: 'probe' });
  const { status } = await reaches(cluster, migration, 'Succeeded');
  expect(await outdated.untouched()).toEqual([]);
  expect(status).toMatchObject({
    resourceVersion: expect.stringMatching(/^\d+$/),
    conditions: [
      { type: 'Running', status: 'False', reason: 'StorageVersionMigrationInProgress' },
      { type: 'Succeeded', status: 'True', reason: 'StorageVersionMigrationSucceeded' },
    ],
  });
});

difference('the migration of a resource that is not served fails', async ({ cluster }) => {
  const migration = await migrate(cluster, { group: 'apps', version: 'v1', plural: 'nothings' });
  expect((await reaches(cluster, migration, 'Failed')).status.conditions).toMatchObject([
    { reason: 'StorageVersionMigrationFailed' },
  ]);
});
