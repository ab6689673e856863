import { expect, it } from '@jest/globals';
import { PersistentVolumeClaims, PersistentVolumes, Pods, VolumeAttachments } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { DRIVER, useStage } from './stage.fixture.js';

const setUp = useStage();

const READ_NODE = { verb: 'get', resource: 'nodes' };
const WRITE_NODE = { verb: 'patch', resource: 'nodes' };
const CREATE = { verb: 'create', resource: 'volumeattachments' };
const DELETE = { verb: 'delete', resource: 'volumeattachments' };
const watchOf = (resource) => ({ verb: 'watch', resource });
const struck = (fault) => eventually(() => fault.hits > 0);

it('unlists with a precondition, reads the node live, and only then deletes', async () => {
  const { proxy, attach, removePod, until, idle } = await setUp();
  await attach();
  await idle();
  const earlier = proxy.requests.length;
  await removePod('db');
  await until('', '');
  const requests = proxy.requests.slice(earlier).filter(({ resource }) => resource !== 'events');
  expect(requests).toMatchObject([WRITE_NODE, READ_NODE, DELETE]);
  expect(requests[0].body.metadata.resourceVersion).toBeDefined();
});

it('puts the entry back if only the live read shows the volume in use', async () => {
  const { proxy, attach, removePod, report, volume, until, stays } = await setUp();
  await attach();
  const read = proxy.inject(READ_NODE, { type: 'stall' });
  await removePod('db');
  await struck(read);
  const catchUp = proxy.inject(watchOf('nodes'), { type: 'hold' });
  await report('a', volume);
  read();
  await stays('a', '');
  catchUp();
  await until('a', 'a');
  expect(proxy.matching(DELETE)).toEqual([]);
});

it('puts the entry back for a pod that returns during the live read', async () => {
  const { proxy, attach, removePod, pod, notes, until } = await setUp();
  await attach();
  const read = proxy.inject(READ_NODE, { type: 'stall' });
  await removePod('db');
  await struck(read);
  await pod('again', 'a');
  await eventually(() => notes(Pods, 'again') !== '');
  read();
  await until('a', 'a');
  expect(proxy.matching(DELETE)).toEqual([]);
});

it.each([
  ['entry is removed', WRITE_NODE, 'a'],
  ['node is read', READ_NODE, ''],
  ['attachment is deleted', DELETE, ''],
])(
  'keeps or finishes a detach that fails, and stops, before the %s',
  async (_name, request, listed) => {
    const { proxy, clock, attach, removePod, pod, start, stop, idle, until, stays, attachments } =
      await setUp();
    await attach();
    const [{ metadata }] = await attachments();
    const crash = async () => {
      const refusal = proxy.inject(request, { type: 'refuse', code: 403 });
      await removePod('db');
      await struck(refusal);
      await stays('a', listed);
      await stop();
      refusal();
    };
    await crash();
    await pod('db', 'a');
    await start();
    await idle();
    await clock.advance(60_000);
    await until('a', 'a');
    expect((await attachments())[0].metadata.uid).toBe(metadata.uid);
    await crash();
    await start();
    await until('', '');
  },
);

it('gives a pod its volume after a failed detach and a restart', async () => {
  const { storage, pv, attach, removePod, pod, start, stop, until, untilSaid } = await setUp();
  await attach();
  const recover = storage.fail('detach', { volume: pv }, 'device busy');
  await removePod('db');
  await untilSaid(/failed to detach VolumeAttachment csi-\w+: device busy/);
  await stop();
  await pod('db', 'a');
  await start();
  await until('a!', '');
  recover();
  await until('a', 'a');
});

it('counts a create that got no answer as attached, even while the cache lags past its expiry', async () => {
  const { proxy, clock, stop, start, pod, removePod, until, stays, untilSaid } = await setUp();
  await stop();
  await start({ requestTimeoutMs: 2000 });
  const late = proxy.inject(CREATE, { type: 'stall', times: 1 });
  await pod('old', 'a');
  await struck(late);
  await removePod('old');
  await pod('new', 'b');
  await untilSaid(/on node a: a request .* had no clear answer/);
  const catchUp = proxy.inject(watchOf('volumeattachments'), { type: 'hold' });
  late();
  await until('a', '');
  await clock.advance(60_000);
  await stays('a', '');
  catchUp();
  await until('b', 'b');
});

it('does not list a volume again while its delete may still land', async () => {
  const { proxy, clock, attach, pod, removePod, until, stays, untilSaid } = await setUp();
  await attach();
  const failure = proxy.inject(DELETE, { type: 'refuse', code: 504 });
  await removePod('db');
  await struck(failure);
  await pod('db', 'a');
  await untilSaid(/had no clear answer/);
  await stays('a', '');
  await clock.advance(60_000);
  await until('a', 'a');
});

it("does not list a volume for a pod that returns while the last leader's delete may still land", async () => {
  const { proxy, attach, attachments, pod, removePod, start, stop, idle, until, stays } =
    await setUp();
  await attach();
  const [{ metadata }] = await attachments();
  await stop();
  await start({ requestTimeoutMs: 2000 });
  const late = proxy.inject(DELETE, { type: 'stall', times: 1 });
  await removePod('db');
  await struck(late);
  await stop();
  await eventually(() => Date.now() >= Date.parse(metadata.creationTimestamp) + 1000);
  await pod('db', 'a');
  await start();
  await idle();
  await stays('a', '');
  late();
  await until('a', 'a');
  expect((await attachments())[0].metadata.uid).not.toBe(metadata.uid);
});

it('lists at once an attachment that was confirmed between two leaders', async () => {
  const { storage, pv, pod, start, stop, until, state } = await setUp();
  const confirm = storage.hold('attach', { volume: pv });
  await pod('db', 'a');
  await until('a', '');
  await stop();
  confirm();
  await start();
  await eventually(async () => (await state()).listed === 'a');
});

it("takes back, and never lists, an attachment that the last leader's late create makes", async () => {
  const { proxy, pod, removePod, start, stop, until } = await setUp();
  await stop();
  await start({ requestTimeoutMs: 2000 });
  const late = proxy.inject(CREATE, { type: 'stall', times: 1 });
  await pod('old', 'a');
  await struck(late);
  await removePod('old');
  await stop();
  await pod('new', 'b');
  await start();
  await until('b', 'b');
  late();
  await eventually(() => proxy.matching(DELETE).length > 0);
  await until('b', 'b');
  expect(proxy.matching({ ...WRITE_NODE, name: 'a' })).toEqual([]);
});

it('does not detach while a write that lists the volume may still land', async () => {
  const { proxy, pod, removePod, until, stays } = await setUp();
  const late = proxy.inject(WRITE_NODE, { type: 'stall' });
  await pod('db', 'a');
  await struck(late);
  await removePod('db');
  await stays('a', '');
  late();
  await until('', '');
});

it.each([
  ['claim', [PersistentVolumeClaims]],
  ['PersistentVolume', [PersistentVolumes]],
  ['claim and PersistentVolume', [PersistentVolumeClaims, PersistentVolumes]],
])(
  'keeps the volume of a pod whose %s it cannot find, until the pod goes',
  async (_name, kinds) => {
    const { client, namespace, pv, attach, removePod, start, stop, idle, until, stays, untilSaid } =
      await setUp();
    await attach();
    for (const kind of kinds)
      await client.delete(kind, kind.namespaced ? { namespace, name: 'data' } : { name: pv });
    await untilSaid(/does not exist/, Pods, 'db');
    await stop();
    await start();
    await idle();
    await stays('a', 'a');
    await removePod('db');
    await until('', '');
  },
);

it('recognizes, by its name alone, an attachment of the same disk through a deleted PersistentVolume', async () => {
  const {
    client,
    storage,
    namespace,
    pv,
    pod,
    removePod,
    start,
    stop,
    until,
    stays,
    attachments,
    untilSaid,
  } = await setUp();
  const confirm = storage.hold('attach', { volume: pv });
  const detach = storage.hold('detach', { volume: pv });
  await pod('old', 'a');
  await eventually(async () => !!(await attachments())[0].metadata.finalizers);
  await stop();
  await Promise.all([removePod('old'), client.delete(PersistentVolumes, { name: pv })]);
  await start();
  await untilSaid(/left alone/, VolumeAttachments, (await attachments())[0].metadata.name);
  await storage.provision({
    namespace,
    name: 'restored',
    source: { csi: { driver: DRIVER, volumeHandle: pv } },
  });
  await pod('new', 'b', 'restored');
  await until('a!', '');
  await stays('a!', '');
  confirm();
  detach();
  await until('b', 'b');
});

it('keeps a disk whose source it can no longer translate, until its pod has gone', async () => {
  const zoned = (zone) => ({ labels: { 'topology.kubernetes.io/zone': zone } });
  const claim = {
    source: { gcePersistentDisk: { pdName: 'd' } },
    volumeMetadata: zoned('us-east1-b'),
  };
  const { client, pv, attach, start, stop, idle, stays, removePod, until } = await setUp({ claim });
  await attach();
  await stop();
  await client.patch(
    PersistentVolumes,
    { name: pv },
    { metadata: zoned('us-east1-b__eu-west1-b') },
  );
  await start();
  await idle();
  await stays('a', 'a');
  await removePod('db');
  await until('', '');
});

it("waits for someone else's attachment, and never deletes it", async () => {
  const { client, pv, pod, until, stays, untilSaid } = await setUp();
  const spec = { attacher: DRIVER, nodeName: 'a', source: { persistentVolumeName: pv } };
  const { metadata } = await client.create(VolumeAttachments, {
    metadata: { name: 'by-hand' },
    spec,
  });
  await untilSaid(/did not make/);
  await pod('db', 'b');
  await untilSaid(/allows only one node, and node a has it/);
  await stays('a', '');
  await client.delete(VolumeAttachments, metadata);
  await until('b', 'b');
});

it('makes a deleted attachment again on the node that had it, not on one that waits', async () => {
  const { cluster, client, pod, until, attachments, untilSaid } = await setUp();
  await pod('db', 'b');
  await until('b', 'b');
  await pod('rival', 'a');
  await untilSaid(/node b has it/);
  const [{ metadata }] = await attachments();
  await client.delete(VolumeAttachments, metadata);
  await cluster.eventually(
    VolumeAttachments,
    metadata,
    (again) => again.metadata.uid !== metadata.uid,
  );
  await until('b', 'b');
});

it('lists and unlists a volume, also by force, on a node that changes before every write', async () => {
  const { client, proxy, clock, volume, pod, removePod, report, setStatus, until } = await setUp();
  const beat = (status, n) => [
    { type: 'DiskPressure', status: 'False' },
    { type: 'Ready', status, message: String(n) },
  ];
  let ready = 'True';
  let isBusy = true;
  const busy = (async () => {
    let stall = proxy.inject(WRITE_NODE, { type: 'stall' });
    for (let n = 0; await eventually(() => !isBusy || stall.hits > 0).then(() => isBusy); n++) {
      await setStatus('a', { conditions: beat(ready, n) });
      const release = stall;
      stall = proxy.inject(WRITE_NODE, { type: 'stall' });
      release();
    }
  })();
  try {
    await pod('db', 'a');
    await until('a', 'a');
    await removePod('db');
    await until('', '');
    await pod('db', 'a');
    await until('a', 'a');
    await report('a', volume);
    await setStatus('a', { conditions: beat((ready = 'Unknown'), 'down') });
    await removePod('db');
    await eventually(async () => {
      await clock.advance(60_000);
      expect((await client.list(VolumeAttachments)).items).toEqual([]);
    });
  } finally {
    isBusy = false;
    await busy;
  }
  expect(proxy.matching(WRITE_NODE).filter(({ code }) => code === 409)).toHaveLength(4);
});

it('replaces a failed attachment that names a deleted PersistentVolume', async () => {
  const { client, storage, namespace, pv, pod, removePod, ...stage } = await setUp();
  storage.fail('attach', { volume: pv }, 'no such volume');
  await pod('old', 'a');
  await stage.untilSaid(/no such volume/);
  await stage.stop();
  await Promise.all([removePod('old'), client.delete(PersistentVolumes, { name: pv })]);
  const source = { csi: { driver: DRIVER, volumeHandle: pv } };
  const { metadata } = await storage.provision({ namespace, name: 'restored', source });
  await pod('new', 'a', 'restored');
  await stage.start();
  await stage.until('a', 'a');
  expect((await stage.attachments())[0].spec.source.persistentVolumeName).toBe(metadata.name);
});
