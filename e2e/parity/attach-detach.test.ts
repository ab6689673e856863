import { createHash } from 'node:crypto';
import { expect } from '@jest/globals';
import {
  controllerReference,
  CSIDrivers,
  CSINodes,
  Nodes,
  Pods,
  VolumeAttachments,
} from '@kcm/core';
import { consistently, eventually, simulateStorage } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { CONTROLLERS, DRIVER, sceneIn, useInTreeDisks } from './attach-detach.fixture.js';

let storage;
const { scenario, difference } = parity({
  controllers: CONTROLLERS,
  flags: ['--attach-detach-reconcile-sync-period=1s'],
  prepare: async (cluster) => (storage = await simulateStorage(cluster)),
});

const FAILED = ['Warning', 'FailedAttachVolume'];
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** Two nodes and the claim `data`. */
async function setUp({ cluster, namespace }, options = {}) {
  const scene = sceneIn(cluster, namespace);
  await Promise.all([
    scene.node('a'),
    scene.node('b'),
    storage.provision({ namespace, name: 'data', ...options }),
  ]);
  const untilInUse = (letter) =>
    cluster.eventually(
      Nodes,
      { name: scene.nodeName(letter) },
      ({ status }) => !!status.volumesInUse,
    );
  return {
    ...scene,
    untilInUse,
    client: cluster.client,
    namespace,
    pv: `${namespace}-data`,
    data: scene.volume('data'),
  };
}

scenario(
  "attaches under kubelet's names, and lists the volume once the attacher confirms",
  async (context) => {
    const { pod, pv, data, nodeName, attachments, listed, untilListed, untilEvent } =
      await setUp(context);
    const confirm = storage.hold('attach', { volume: pv });
    await pod('db', 'a', 'data');
    await eventually(async () =>
      expect(await attachments('a')).toMatchObject([
        {
          metadata: { name: `csi-${sha256(pv + DRIVER + nodeName('a'))}` },
          spec: { attacher: DRIVER, source: { persistentVolumeName: pv } },
        },
      ]),
    );
    await consistently(async () => expect(await listed('a')).toEqual([]));
    confirm();
    await untilListed('a', data);
    await untilEvent(
      'db',
      'Normal',
      'SuccessfulAttachVolume',
      `AttachVolume.Attach succeeded for volume "${pv}" `,
    );
  },
);

scenario("reports the attacher's error, and goes on when it recovers", async (context) => {
  const { pod, pv, data, untilListed, untilEvent } = await setUp(context);
  const recover = storage.fail('attach', { volume: pv }, 'no free slot');
  await pod('db', 'a', 'data');
  await untilEvent('db', ...FAILED, `AttachVolume.Attach failed for volume "${pv}" : no free slot`);
  recover();
  await untilListed('a', data);
});

scenario('moves a single-writer volume only when it is unmounted and detached', async (context) => {
  const scene = await setUp(context);
  const { pv, data } = scene;
  const [unmount, detach] = ['unmount', 'detach'].map((step) => storage.hold(step, { volume: pv }));
  await scene.pod('old', 'a', 'data');
  await Promise.all([scene.untilListed('a', data), scene.untilInUse('a')]);
  await scene.pod('new', 'b', 'data');
  await scene.untilEvent(
    'new',
    ...FAILED,
    `Multi-Attach error for volume "${pv}" Volume is already used by pod(s) old`,
  );
  await scene.removePod('old');
  await consistently(async () => expect(await scene.listed('a')).toEqual([data]));
  unmount();
  await eventually(async () => !!(await scene.attachments('a'))[0].metadata.deletionTimestamp);
  expect(await scene.listed('a')).toEqual([]);
  await consistently(async () => expect(await scene.attachments('b')).toEqual([]));
  detach();
  await scene.untilListed('b', data);
});

scenario('does not name the pods of another namespace that use the same disk', async (context) => {
  const { pod, pv, data, untilListed } = await setUp(context);
  await pod('db', 'a', 'data');
  await untilListed('a', data);
  const namespace = await context.cluster.namespace();
  const other = await setUp(
    { ...context, namespace },
    { source: { csi: { driver: DRIVER, volumeHandle: pv } } },
  );
  await other.pod('db', 'a', 'data');
  const message =
    /^Multi-Attach error for volume ".*" Volume is already used by 1 pod\(s\) in different namespaces$/;
  await other.untilEvent('db', ...FAILED, expect.stringMatching(message));
});

scenario('attaches a shared volume to one node while another is pending', async (context) => {
  const { pod, data, nodeName, attachments, untilListed } = await setUp(context, {
    accessModes: ['ReadWriteMany'],
  });
  const confirm = storage.hold('attach', { node: nodeName('a') });
  await pod('one', 'a', 'data');
  await eventually(async () => (await attachments('a')).length === 1);
  await pod('two', 'b', 'data');
  await untilListed('b', data);
  confirm();
  await untilListed('a', data);
});

scenario('gives its volume to a pod that returns during a failing detach', async (context) => {
  const { pod, removePod, pv, data, attachments, untilListed, untilEvent } = await setUp(context);
  const recover = storage.fail('detach', { volume: pv }, 'busy');
  await pod('db', 'a', 'data');
  await untilListed('a', data);
  await removePod('db');
  await eventually(async () => !!(await attachments('a'))[0].status.detachError);
  await pod('db', 'a', 'data');
  await untilEvent(
    'db',
    ...FAILED,
    `AttachVolume.Attach failed for volume "${pv}" : volume attachment is being deleted`,
  );
  recover();
  await eventually(async () =>
    expect((await attachments('a'))[0].status).toEqual({ attached: true }),
  );
  await untilListed('a', data);
});

scenario(
  'attaches when a claim binds late, and for an ephemeral volume that the pod owns',
  async (context) => {
    const { namespace, pod, volume, untilListed } = await setUp(context);
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const ephemeral = { ephemeral: { volumeClaimTemplate: { spec } } };
    const owner = await pod('db', 'a', 'data', 'late', ephemeral, ephemeral);
    await untilListed('a', volume('data'));
    const claimMetadata = { ownerReferences: [controllerReference(Pods, owner)] };
    await storage.provision({ namespace, name: 'db-v3' });
    await storage.provision({ namespace, name: 'db-v2', claimMetadata });
    await storage.provision({ namespace, name: 'late' });
    await untilListed('a', volume('data'), volume('late'), volume('db-v2'));
  },
);

scenario(
  'skips drivers that need no attaching, and nodes that attach for themselves',
  async (context) => {
    const { client, namespace, node, pod, data, attachments, untilListed } = await setUp(context);
    const driver = `${namespace}.example`;
    await client.create(CSIDrivers, {
      metadata: { name: driver },
      spec: { attachRequired: false },
    });
    await node('c', {}, {});
    await storage.provision({
      namespace,
      name: 'share',
      source: { csi: { driver, volumeHandle: 'share' } },
    });
    await storage.provision({ namespace, name: 'own' });
    await pod('unmanaged', 'c', 'own');
    await pod('db', 'a', 'share', 'data');
    await untilListed('a', data);
    await consistently(async () =>
      expect([...(await attachments('a')), ...(await attachments('c'))]).toHaveLength(1),
    );
  },
);

scenario("keeps a deleted pod's volume until its containers have stopped", async (context) => {
  const { client, pod, data, listed, nodeName, untilListed, untilDetached } = await setUp(context);
  // A node that is not ready reports nothing in use, so only the pod holds the volume.
  const status = (view, at, value) =>
    client.patch(view, at, { status: value }, { subresource: 'status' });
  await status(
    Nodes,
    { name: nodeName('a') },
    { conditions: [{ type: 'Ready', status: 'False' }] },
  );
  const { metadata } = await pod('db', 'a', 'data');
  const setState = (state) =>
    status(Pods, metadata, {
      phase: 'Running',
      containerStatuses: [{ name: 'app', image: 'app', state }],
    });
  await setState({ running: {} });
  await untilListed('a', data);
  await client.delete(Pods, metadata);
  await consistently(async () => expect(await listed('a')).toEqual([data]));
  await setState({ terminated: { exitCode: 0 } });
  await untilDetached('a');
});

scenario('detaches a mounted volume at once under the out-of-service taint', async (context) => {
  const scene = await setUp(context);
  storage.hold('unmount', { volume: scene.pv });
  await scene.pod('old', 'a', 'data');
  await Promise.all([scene.untilListed('a', scene.data), scene.untilInUse('a')]);
  await scene.removePod('old');
  await scene.pod('new', 'b', 'data');
  const taints = [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }];
  await scene.client.patch(Nodes, { name: scene.nodeName('a') }, { spec: { taints } });
  await scene.untilListed('b', scene.data);
  expect(await scene.attachments('a')).toEqual([]);
});

scenario('makes an attachment again that was deleted from outside', async (context) => {
  const { client, pod, data, attachments, untilListed } = await setUp(context);
  await pod('db', 'a', 'data');
  await untilListed('a', data);
  const [{ metadata }] = await attachments('a');
  await client.delete(VolumeAttachments, metadata);
  await context.cluster.eventually(
    VolumeAttachments,
    metadata,
    (again) => again.metadata.uid !== metadata.uid,
  );
  await untilListed('a', data);
});

scenario(
  'translates in-tree volumes, as PersistentVolumes and inline',
  async ({ cluster, namespace }) => {
    const scene = sceneIn(cluster, namespace);
    const { persistent, inline } = await useInTreeDisks(scene, storage, namespace);
    for (const [letter, disks] of Object.entries({ a: persistent, b: inline })) {
      const expected = disks.flatMap((disk) => {
        if (!disk.inline) return [];
        const { driver: attacher, volumeHandle } = disk.inline.csi;
        const nodeName = scene.nodeName(letter);
        const persistentVolumeName = `${namespace}-disk-${disks.indexOf(disk)}`;
        const source =
          letter === 'a' ? { persistentVolumeName } : { inlineVolumeSpec: disk.inline };
        return [
          [`csi-${sha256(volumeHandle + attacher + nodeName)}`, { attacher, nodeName, source }],
        ];
      });
      const made = (await scene.attachments(letter)).map(({ metadata, spec }) => [
        metadata.name,
        spec,
      ]);
      expect(Object.fromEntries(made)).toEqual(Object.fromEntries(expected));
    }
    await Promise.all(['claims', 'inline'].map(scene.removePod));
    await Promise.all(
      ['a', 'b'].flatMap((letter) => [scene.untilListed(letter), scene.untilDetached(letter)]),
    );
  },
);

scenario('attaches Portworx volumes only where the CSINode has migrated them', async (context) => {
  const { client, namespace, nodeName, pod, attachments, untilListed } = await setUp(context, {
    source: { portworxVolume: { volumeID: context.namespace } },
  });
  const annotations = {
    'storage.alpha.kubernetes.io/migrated-plugins': 'x,kubernetes.io/portworx-volume',
  };
  const drivers = [{ name: 'pxd.portworx.com', nodeID: 'id' }];
  await client.create(CSINodes, {
    metadata: { name: nodeName('a'), annotations },
    spec: { drivers },
  });
  await client.create(CSINodes, { metadata: { name: nodeName('b') }, spec: { drivers } });
  await pod('b', 'b', { portworxVolume: { volumeID: `${namespace}-b` } });
  await pod('a', 'a', 'data', { portworxVolume: { volumeID: `${namespace}-a` } });
  await untilListed(
    'a',
    ...[namespace, `${namespace}-a`].map((id) => `kubernetes.io/csi/pxd.portworx.com^${id}`),
  );
  await consistently(async () => expect(await attachments('b')).toEqual([]));
});

scenario('gives a single-writer LUN to one node at a time', async (context) => {
  const scene = await setUp(context, { source: { fc: { wwids: [context.namespace] } } });
  const lun = `kubernetes.io/fc/[${context.namespace}]`;
  const unmount = storage.hold('unmount', { volume: scene.pv });
  await scene.pod('old', 'a', 'data');
  await Promise.all([scene.untilListed('a', lun), scene.untilInUse('a')]);
  await scene.removePod('old');
  await scene.pod('new', 'b', 'data');
  const cause =
    "Volume is already exclusively attached to one node and can't be attached to another";
  await scene.untilEvent('new', ...FAILED, `Multi-Attach error for volume "${scene.pv}" ${cause}`);
  expect(await scene.listed('b')).toEqual([]);
  unmount();
  await scene.untilListed('b', lun);
  expect([await scene.listed('a'), await scene.attachments('b')]).toEqual([[], []]);
});

difference(
  'keeps an entry that it does not understand on a node that joins later',
  async (context) => {
    const { client, node, nodeName, pod, data, untilListed } = await setUp(context);
    const foreign = { name: 'flexvolume-vendor/driver/disk', devicePath: '/dev/sdx' };
    await node('c', { volumesAttached: [foreign] });
    await pod('db', 'c', 'data');
    await untilListed('c', foreign.name, data);
    expect(
      (await client.get(Nodes, { name: nodeName('c') })).status.volumesAttached,
    ).toContainEqual(foreign);
  },
);

difference('warns of a volume that it cannot attach', async (context) => {
  const { pod, data, untilEvent, untilListed } = await setUp(context);
  await pod('db', 'a', { flexVolume: { driver: 'vendor/driver' } }, 'data');
  const cause = 'this controller does not attach flexVolume volumes';
  await untilEvent('db', ...FAILED, `AttachVolume.Attach failed for volume "v0" : ${cause}`);
  await untilListed('a', data);
});
