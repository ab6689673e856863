import { expect } from '@jest/globals';
import { Nodes, PersistentVolumeClaims, PersistentVolumes, VolumeAttachments } from '@kcm/core';
import { eventually, simulateStorage } from '@kcm/envtest';
import { CONTROLLERS, DRIVER, sceneIn } from '../../parity/attach-detach.fixture.js';
import { FLEX, installFlexDriver } from '../flex-driver.js';
import { becomes, eventCounts, page, stays } from '../page.js';

const UNTRANSLATABLE = { awsElasticBlockStore: { volumeID: 'aws://zone/nonsense' } };

let storage;
const { row, rowAlone } = page('attach-detach', {
  controllers: CONTROLLERS,
  flags: ['--attach-detach-reconcile-sync-period=1h'],
  serves: true,
  async prepare(cluster) {
    storage ??= await simulateStorage(cluster, { kubelets: false, provisioner: false });
    return installFlexDriver(cluster);
  },
});

/** The nodes `a` and `b`, and the claim `data`. */
async function stage({ cluster, namespace }, statusOfA = {}) {
  const { client } = cluster;
  const s = sceneIn(cluster, namespace);
  await Promise.all([s.node('a', statusOfA), s.node('b')]);
  await storage.provision({ namespace, name: 'data' });
  const data = s.volume('data');
  return {
    ...s,
    client,
    data,
    attach: (letter = 'a') => s.pod(letter, letter, 'data').then(() => s.untilListed(letter, data)),
    uids: async () => (await s.attachments('a')).map(({ metadata }) => metadata.uid),
    report: (status) =>
      client.patch(Nodes, { name: s.nodeName('a') }, { status }, { subresource: 'status' }),
  };
}

/** Has `harm` done to an attachment, which Go repairs only if its sync period is short. */
async function isNoticedAtSync(scene, harm) {
  const go = await scene.start({ flags: ['--attach-detach-reconcile-sync-period=30s'] });
  const s = await stage(scene);
  const unlistings = () => go.proxy.matching({ verb: 'patch', name: s.nodeName('a') }).length;
  await s.attach();
  await stays(unlistings, unlistings(), 1000);
  const before = unlistings();
  await harm(s, (await s.attachments('a'))[0].metadata);
  await stays(unlistings, before);
  await eventually(() => unlistings() > before);
}

rowAlone('An attachment is deleted', (scene) =>
  isNoticedAtSync(scene, (s, at) => s.client.delete(VolumeAttachments, at)),
);

rowAlone('An attachment is reported detached', (scene) =>
  isNoticedAtSync(scene, (s, at) => {
    storage.hold('attach', { node: s.nodeName('a') });
    const status = { attached: false };
    return s.client.patch(VolumeAttachments, at, { status }, { subresource: 'status' });
  }),
);

rowAlone("A pod's claim or PersistentVolume is missing, or cannot be translated", async (scene) => {
  const go = await scene.start();
  const { client } = scene.cluster;
  const stages = [];
  for (const harm of [
    (namespace) => client.delete(PersistentVolumeClaims, { namespace, name: 'data' }),
    (namespace) => client.delete(PersistentVolumes, { name: `${namespace}-data` }),
    async (namespace) => {
      const metadata = { name: `${namespace}-data` };
      const { spec } = await client.get(PersistentVolumes, metadata);
      await client.delete(PersistentVolumes, metadata);
      await client.create(PersistentVolumes, {
        metadata,
        spec: { ...spec, csi: undefined, ...UNTRANSLATABLE },
      });
    },
  ]) {
    const namespace = await scene.cluster.namespace();
    const s = await stage({ ...scene, namespace });
    await s.attach();
    await harm(namespace);
    stages.push(s);
  }
  const listed = () => Promise.all(stages.map(async (s) => (await s.listed('a')).length));
  await stays(listed, [1, 1, 1]);
  await go.stop();
  await scene.start();
  await becomes(listed, [0, 0, 0]);
});

rowAlone('A pod returns to an unlisted attachment around a change of leader', async (scene) => {
  const go = await scene.start();
  const s = await stage(scene);
  await s.attach();
  const uids = await s.uids();
  go.proxy.inject({ verb: 'delete' }, { type: 'refuse', code: 500 });
  await s.removePod('a');
  await eventually(() => go.proxy.matching({ verb: 'delete' }).length > 0);
  await go.stop('SIGKILL');
  await s.report({ volumesAttached: null });
  await s.pod('back', 'a', 'data');
  await scene.start();
  await becomes(() => s.listed('a'), [s.data], { timeoutMs: 30_000 });
  expect(await s.uids()).toEqual(uids);
});

rowAlone('A create or delete ends in a timeout or a 5xx', async (scene) => {
  const { proxy } = await scene.start();
  const s = await stage(scene);
  for (const [verb, act] of [
    ['create', () => s.pod('a', 'a', 'data')],
    ['delete', () => s.untilListed('a', s.data).then(() => s.removePod('a'))],
  ]) {
    const match = { verb, resource: 'volumeattachments' };
    const undo = proxy.inject(match, { type: 'refuse', code: 504 });
    await act();
    await eventually(() => undo.hits >= 2);
    undo();
    const [first, second] = proxy.matching(match);
    expect(second.atMs - first.atMs).toBeLessThan(5000);
  }
});

rowAlone("A start reorders a node's volumesAttached", async (scene) => {
  const go = await scene.start();
  const s = await stage(scene);
  const names = [...'cdefghijkl'];
  await Promise.all(names.map((name) => storage.provision({ namespace: scene.namespace, name })));
  await s.pod('a', 'a', ...names);
  await s.untilListed('a', ...names.map(s.volume));
  const order = async () =>
    (await s.client.get(Nodes, { name: s.nodeName('a') })).status.volumesAttached;
  await go.stop();
  const before = await order();
  await scene.start();
  await eventually(async () => expect(await order()).not.toEqual(before));
  await s.untilListed('a', ...names.map(s.volume));
});

rowAlone('storage_count_attachable_volumes_in_use', async (scene) => {
  const go = await scene.start();
  const s = await stage(scene);
  await s.pod('a', 'a', { csi: { driver: DRIVER } }, FLEX);
  const series = new RegExp(
    `^storage_count_attachable.*${s.nodeName('a')}.*plugin="(.*)"} 1`,
    'gm',
  );
  const plugins = async () => [...(await go.metrics()).matchAll(series)].map(([, name]) => name);
  await becomes(plugins, ['example/yes', `kubernetes.io/csi:${DRIVER}`]);
});

row('The wait before a forced detach', async (scene) => {
  const s = await stage(scene);
  await s.attach();
  await s.report({ volumesInUse: [s.data], conditions: [{ type: 'Ready', status: 'False' }] });
  await stays(() => s.listed('a'), [s.data]);
  await s.removePod('a');
  const since = Date.now();
  await becomes(() => s.listed('a'), [], { timeoutMs: 8 * 60_000 });
  expect(Math.round((Date.now() - since) / 60_000)).toBe(6);
});

for (const [first, second, isShared] of [
  ['ReadWriteMany', 'ReadWriteOnce', false],
  ['ReadWriteOnce', 'ReadWriteMany', true],
]) {
  row(
    `PersistentVolumes in use disagree about one disk's access modes: ${first} first`,
    async (scene) => {
      const s = await stage(scene);
      const { namespace } = scene;
      const source = { csi: { driver: DRIVER, volumeHandle: `${namespace}-disk` } };
      for (const [name, mode] of Object.entries({ first, second })) {
        await storage.provision({ namespace, name, source, accessModes: [mode] });
      }
      await s.pod('a', 'a', 'first');
      await s.untilListed('a', s.volume('disk'));
      await s.pod('b', 'b', 'second');
      await (isShared
        ? s.untilListed('b', s.volume('disk'))
        : s.untilEvent(
            'b',
            'Warning',
            'FailedAttachVolume',
            expect.stringContaining('Multi-Attach'),
          ));
    },
  );
}

row("An attachment has a name that is not kubelet's", async (scene) => {
  const s = await stage(scene);
  const source = { persistentVolumeName: `${scene.namespace}-data` };
  const { metadata } = await s.client.create(VolumeAttachments, {
    metadata: { name: scene.namespace },
    spec: { attacher: DRIVER, nodeName: s.nodeName('a'), source },
  });
  await s.attach('b');
  await stays(s.uids, [metadata.uid]);
});

row('A node that joins after the start has unknown entries', async (scene) => {
  const unknown = { name: 'example.com/unknown', devicePath: '' };
  const s = await stage(scene, { volumesAttached: [unknown] });
  await s.attach();
  expect(await s.listed('a')).toEqual([s.data]);
});

row('A node lacks or loses the annotation', async (scene) => {
  const s = await stage(scene);
  await s.attach();
  await s.client.patch(Nodes, { name: s.nodeName('a') }, { metadata: { annotations: null } });
  await stays(() => s.listed('a'), [s.data]);
  await s.removePod('a');
  await s.untilDetached('a');
});

row('FlexVolume, RBD, Photon, or a source that cannot be translated', async (scene) => {
  const s = await stage(scene);
  const rbd = { monitors: ['127.0.0.1:1'], image: 'disk' };
  await s.pod('b', 'b', { rbd }, { photonPersistentDisk: { pdID: 'disk' } }, UNTRANSLATABLE);
  await s.pod('a', 'a', FLEX);
  await s.untilListed('a', 'example/yes/v0');
  await stays(() => s.listed('b'), []);
  expect(await eventCounts(scene.namespace)).toEqual({ SuccessfulAttachVolume: 1 });
});

row('storage_operation_duration_seconds', async (scene) => {
  const s = await stage(scene);
  storage.fail('attach', { node: s.nodeName('a') }, 'broken');
  await s.pod('a', 'a', 'data');
  const failures = /^storage_operation_duration_seconds_count.*volume_attach.*fail.*} (\d+)/m;
  await eventually(async () => Number(failures.exec(await scene.go.metrics())?.[1]) >= 3);
});
