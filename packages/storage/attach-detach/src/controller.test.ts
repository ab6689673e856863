import { expect, it } from '@jest/globals';
import {
  CSIDrivers,
  CSINodes,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  VolumeAttachments,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { attachDetachController } from './controller.js';
import { DRIVER, useStage } from './stage.fixture.js';
import { PodView } from './views.js';
import { podsByNode } from './watches.js';

const setUp = useStage();

const MINUTE_MS = 60_000;
const FORCED = 'attach_detach_controller_attachdetach_controller_forced_detaches';
const OUT_OF_SERVICE = {
  spec: { taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }] },
};

/** The pod has moved to `b`, and `a` has not unmounted its volume. */
async function stuck(settings, volume) {
  const stage = await setUp(settings);
  await stage.attach();
  await stage.report('a', volume ?? stage.volume);
  await stage.removePod('db');
  await stage.pod('new', 'b');
  await stage.untilSaid(/the node is healthy, so it stays/);
  return stage;
}

it('forces a detach from a node that is not ready after six minutes, and no sooner', async () => {
  const stage = await stuck();
  await stage.setReady('a', 'Unknown');
  await stage.untilSaid(/not ready, so it is detached by force within 6m/);
  await stage.clock.advance(6 * MINUTE_MS - 1);
  await stage.stays('a', 'a');
  await stage.until('b', 'b');
  expect(await stage.registry.metrics()).toContain(`${FORCED}{reason="timeout"} 1`);
});

it('never forces a detach from a healthy node, even one that its cache takes for dead', async () => {
  const { proxy, clock, setReady, untilSaid, stays } = await stuck();
  await setReady('a', 'False');
  await untilSaid(/not ready/);
  const catchUp = proxy.inject({ verb: 'watch', resource: 'nodes' }, { type: 'hold' });
  await setReady('a', 'True');
  await clock.advance(60 * MINUTE_MS);
  await eventually(() => proxy.requests.some(({ code }) => code === 409));
  catchUp();
  await untilSaid(/the node is healthy/);
  await stays('a', 'a');
});

it.each([
  ['a CSI volume', undefined, undefined, ['a', 'b']],
  ['a LUN', { source: { fc: { wwids: ['lun'] } } }, 'kubernetes.io/fc/[lun]', ['', '']],
])(
  'takes %s from a deleted node after the wait that the flag sets',
  async (_name, claim, volume, attached) => {
    const { client, clock, untilSaid, stays, until } = await stuck(
      { claim, options: { maxWaitForUnmountMs: 30_000 } },
      volume,
    );
    await client.delete(Nodes, { name: 'a' });
    await untilSaid(/deleted, so it is detached by force within 30s/);
    await stays(attached[0], '');
    await clock.advance(30_000);
    await until(attached[1], 'b');
  },
);

it('waits for a node that was deleted before it started, but not for one that had nothing mounted', async () => {
  const { client, clock, pod, attach, removePod, start, stop, untilSaid, stays, until } =
    await setUp();
  await attach();
  await client.delete(Nodes, { name: 'a' });
  await untilSaid(/the node does not exist/);
  await removePod('db');
  await pod('new', 'b');
  await until('b', 'b');
  await stop();
  await Promise.all([removePod('new'), client.delete(Nodes, { name: 'b' })]);
  await start();
  await untilSaid(/deleted, so it is detached by force within 6m/);
  await stays('b', '');
  await clock.advance(6 * MINUTE_MS);
  await until('', '');
});

it('forces only under the taint when forcing on a timeout is disabled', async () => {
  const stage = await stuck({ options: { disableForceDetachOnTimeout: true } });
  await stage.setReady('a', 'False');
  await stage.untilSaid(/forced detaches are disabled, so taint the node/);
  await stage.clock.advance(60 * MINUTE_MS);
  await stage.stays('a', 'a');
  await stage.client.patch(Nodes, { name: 'a' }, OUT_OF_SERVICE);
  await stage.until('b', 'b');
  expect(await stage.registry.metrics()).toContain(`${FORCED}{reason="out-of-service"} 1`);
});

it('does not repair a lost attachment when reconcile sync is disabled', async () => {
  const { client, attach, attachments, removePod, until, stays } = await setUp({
    options: { disableReconcileSync: true },
  });
  await attach();
  await client.delete(VolumeAttachments, (await attachments())[0].metadata);
  await until('', 'a');
  await stays('', 'a');
  await removePod('db');
  await until('', '');
});

it('unlists a volume that the attacher finds detached, until it is attached again', async () => {
  const { client, storage, pv, attach, attachments, until } = await setUp();
  await attach();
  const confirm = storage.hold('attach', { volume: pv });
  const [{ metadata }] = await attachments();
  await client.patch(
    VolumeAttachments,
    metadata,
    { status: { attached: false } },
    { subresource: 'status' },
  );
  await until('a', '');
  confirm();
  await until('a', 'a');
});

it('warns of a silent attacher after two minutes, and again each sync period', async () => {
  const { storage, clock, pv, pod, events, untilSaid } = await setUp({
    options: { reconcileSyncPeriodMs: 10 * MINUTE_MS },
  });
  storage.hold('attach', { volume: pv });
  await pod('db', 'a');
  await untilSaid(/waiting for the CSI attacher to confirm/);
  const message = `AttachVolume.Attach failed for volume "${pv}" : timed out waiting for external-attacher of ${DRIVER} CSI driver to attach volume ${pv}`;
  await clock.advance(2 * MINUTE_MS);
  await eventually(async () => expect(await events()).toMatchObject([{ message, count: 1 }]));
  await clock.advance(10 * MINUTE_MS);
  await eventually(async () => expect(await events()).toMatchObject([{ message, count: 2 }]));
  expect(() => attachDetachController.with({ reconcileSyncPeriodMs: 999 })).toThrow(/at least 1s/);
});

it('tells the pod when the apiserver refuses its attachment', async () => {
  const { proxy, pod, events, until } = await setUp();
  proxy.inject(
    { verb: 'create', resource: 'volumeattachments' },
    { type: 'refuse', code: 403, message: 'denied by policy', times: 1 },
  );
  await pod('db', 'a');
  await until('a', 'a');
  await eventually(async () =>
    expect((await events())[0].message).toMatch(/Attach failed .* denied by policy/),
  );
});

it('has no timer and does no work for an attached volume, whatever heartbeats arrive', async () => {
  const { clock, registry, setStatus, attach, untilSaid, stays } = await setUp();
  await attach();
  await untilSaid(/it is attached\./);
  const adds = () => registry.getSingleMetricAsString('workqueue_adds_total');
  const before = await adds();
  expect(clock.timers).toBe(0);
  await setStatus('a', {
    conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: '2030-01-01T00:00:00Z' }],
  });
  await clock.advance(60 * MINUTE_MS);
  await stays('a', 'a');
  expect(await adds()).toBe(before);
});

it("follows changes to a node's annotation, a CSIDriver and a CSINode", async () => {
  const { client, storage, namespace, pod, removePod, until, untilSaid } = await setUp();
  const annotate = (value) =>
    client.patch(
      Nodes,
      { name: 'a' },
      {
        metadata: {
          annotations: { 'volumes.kubernetes.io/controller-managed-attach-detach': value },
        },
      },
    );
  await annotate(null);
  await pod('db', 'a');
  await untilSaid(/lacks the annotation/);
  await annotate('true');
  await until('a', 'a');
  await client.create(CSIDrivers, { metadata: { name: DRIVER }, spec: { attachRequired: false } });
  await until('', '');
  await client.delete(CSIDrivers, { name: DRIVER });
  await until('a', 'a');
  await removePod('db');
  await storage.provision({
    namespace,
    name: 'px',
    source: { portworxVolume: { volumeID: 'px' } },
  });
  await pod('px', 'b', 'px');
  await untilSaid(/does not name Portworx as migrated/, Pods, 'px');
  const annotations = {
    'storage.alpha.kubernetes.io/migrated-plugins': 'kubernetes.io/portworx-volume',
  };
  await client.create(CSINodes, { metadata: { name: 'b', annotations }, spec: { drivers: [] } });
  await until('b', 'b');
});

it("serves Go's gauges", async () => {
  const { registry, attach, pod, untilSaid } = await setUp();
  await attach();
  await pod('rival', 'b');
  await untilSaid(/node a has it/);
  const plugin = `"kubernetes.io/csi:${DRIVER}"`;
  expect((await registry.metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      `attachdetach_controller_total_volumes{plugin_name=${plugin},state="desired_state_of_world"} 2`,
      `attachdetach_controller_total_volumes{plugin_name=${plugin},state="actual_state_of_world"} 1`,
      `storage_count_attachable_volumes_in_use{node="a",volume_plugin=${plugin}} 1`,
      `storage_count_attachable_volumes_in_use{node="b",volume_plugin=${plugin}} 1`,
    ]),
  );
});

it('times attaches and detaches, and counts an error once', async () => {
  const { registry, storage, pod, removePod, until, untilSaid } = await setUp();
  const recover = storage.fail('attach', {}, 'no slot');
  await pod('db', 'a');
  await untilSaid(/no slot/);
  recover();
  await until('a', 'a');
  await removePod('db');
  await until('', '');
  const count = (operation, status) =>
    `storage_operation_duration_seconds_count{volume_plugin="kubernetes.io/csi:${DRIVER}",operation_name="volume_${operation}",status="${status}",migrated="false"} 1`;
  await eventually(async () =>
    expect((await registry.metrics()).match(/^storage_operation.*_count.*/gm)).toEqual([
      count('attach', 'fail-unknown'),
      count('attach', 'success'),
      count('detach', 'success'),
    ]),
  );
});

it('explains a stuck volume from its pod, claim, PersistentVolume or attachment', async () => {
  const { pv, pod, notes, attachments, untilSaid } = await stuck();
  await untilSaid(/node a has it/);
  const subjects = [
    [Pods, 'new'],
    [PersistentVolumeClaims, 'data'],
    [PersistentVolumes, pv],
    [VolumeAttachments, (await attachments())[0].metadata.name],
  ];
  for (const [kind, name] of subjects) {
    expect(notes(kind, name).split('\n')).toEqual([
      `Volume ${pv} on node a: no pod there needs it, but it may still be mounted; the node is healthy, so it stays until kubelet takes it out of volumesInUse.`,
      `Volume ${pv} on node b: it allows only one node, and node a has it.`,
    ]);
  }
  await pod('lost', 'a', 'missing');
  await untilSaid(/^The claim missing does not exist\.$/, Pods, 'lost');
});

it('reports the first write of a move in a dry run, and comes to rest', async () => {
  const { storage, namespace, attach, pod, removePod, start, stop, idle, stays } = await setUp();
  await attach();
  await stop();
  await storage.provision({ namespace, name: 'more' });
  await Promise.all([removePod('db'), pod('new', 'b', 'more')]);
  const writes = new Set();
  await start({ dryRun: ({ verb, resource }) => writes.add(`${verb} ${resource.plural}`) });
  await idle();
  expect([...writes].sort()).toEqual(['create volumeattachments', 'patch nodes']);
  await stays('a', 'a');
});

it('keeps no volume names of a pod without disks, and does not index it', async () => {
  const { client, namespace, pod } = await setUp();
  const volumes = [{ name: 'settings', configMap: { name: 'settings' } }];
  const spec = { nodeName: 'a', containers: [{ name: 'app', image: 'app' }], volumes };
  await client.create(Pods, { metadata: { namespace, name: 'web' }, spec });
  await pod('db', 'a');
  const [db, web] = (await client.list(PodView, { namespace })).items;
  expect(web.spec.volumes.filter(({ name }) => name)).toEqual([]);
  expect([db, web].map(podsByNode)).toEqual([['a'], []]);
});
