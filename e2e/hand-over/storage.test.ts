import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { controllers } from '@kcm/controllers';
import {
  PersistentVolumeClaims as Claims,
  PersistentVolumes as Volumes,
  Pods,
  StatefulSets,
  StorageClasses,
  VolumeAttributesClasses,
} from '@kcm/core';
import { consistently, eventually, simulateStorage, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { startManager } from '../harness/manager-process.js';
import { NFS, provisionedBy, STORAGE_CONTROLLERS, volumesIn } from '../parity/volumes.fixture.js';

let cluster, manager;
beforeAll(async () => {
  cluster = await startCluster({ admission: ['StorageObjectInUseProtection'] });
});
afterAll(async () => {
  await manager?.stop();
  await cluster?.stop();
});

const started = [];
afterEach(() => Promise.all(started.splice(0).map((one) => one.stop())));

async function forThisTest(starting) {
  started.push(await starting);
  return starting;
}
const run = (pattern, options) =>
  forThisTest(
    cluster.run(
      controllers.filter(({ name }) => pattern.test(name)),
      options,
    ),
  );

async function handOverTo(implementation) {
  await manager?.stop();
  const names = [...STORAGE_CONTROLLERS, 'pvc-protection', 'pv-protection'];
  const flags = ['--pvclaimbinder-sync-period=1s'];
  manager = implementation && startManager(cluster, { implementation, controllers: names, flags });
}

const newScene = async () => volumesIn({ cluster, namespace: await cluster.namespace() });
const policy = (persistentVolumeReclaimPolicy) => ({ persistentVolumeReclaimPolicy });

/** Leaves claims and volumes in every state that lasts. */
async function settle(s) {
  const { client, namespace } = s;
  await s.storageClass('kubernetes.io/cinder');
  await client.create(VolumeAttributesClasses, {
    metadata: { name: namespace },
    driverName: 'd.io',
    parameters: { a: 'b' },
  });
  await Promise.all([
    s.pair(
      'grown',
      { csi: undefined, cinder: { volumeID: 'c' } },
      provisionedBy('kubernetes.io/cinder'),
    ),
    s.pair('released'),
    s.pair('failed', { ...policy('Delete'), ...NFS }),
    s.available('free', '1Mi'),
    s.claim(
      'lost',
      '1Gi',
      { volumeName: 'gone' },
      { annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    ),
    s.pod('web', [{ ephemeral: { volumeClaimTemplate: { spec: s.claimSpec('9Gi') } } }]),
  ]);
  await client.patch(Claims, s.at('grown'), {
    spec: { resources: { requests: { storage: '2Gi' } } },
  });
  await Promise.all(['released', 'failed'].map((name) => client.delete(Claims, s.at(name))));
  await Promise.all([
    cluster.eventually(
      Claims,
      s.at('grown'),
      ({ metadata }) => 'volume.kubernetes.io/storage-resizer' in metadata.annotations,
    ),
    s.hears('web-v0', 'ExternalProvisioning'),
    s.volumeIs('released', 'Released'),
    s.volumeIs('failed', 'Failed'),
    s.claimIs('lost', 'Lost'),
  ]);
}

async function versionsIn({ client, namespace }) {
  const lists = await Promise.all(
    [Claims, Volumes, VolumeAttributesClasses].map((kind) => client.list(kind)),
  );
  return lists
    .flatMap(({ items }) => items)
    .filter(({ metadata }) => (metadata.namespace ?? metadata.name).startsWith(namespace))
    .map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`);
}

it.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('hands volumes from %s to %s, settled or half bound or half scrubbed', async (first, second) => {
  if (first === 'go') await handOverTo(first);
  const [settled, s] = await Promise.all([newScene(), newScene()]);
  await Promise.all([settle(settled), s.pair('dirty', { ...policy('Recycle'), ...NFS })]);
  await s.client.delete(Claims, s.at('dirty'));
  const scrubber = { namespace: 'default', name: `recycler-for-${s.pv('dirty')}` };
  const { metadata: old } = await cluster.eventually(Pods, scrubber);
  await s.available('better');
  await handOverTo(undefined);
  const before = await versionsIn(settled);
  const { metadata } = await s.claim('half');
  const annotations = { 'pv.kubernetes.io/bound-by-controller': 'yes' };
  await s.volume(
    'half',
    '5Gi',
    { claimRef: { ...s.at('half'), uid: metadata.uid } },
    { annotations },
  );

  await handOverTo(second);
  expect((await s.claimIs('half', 'Bound')).spec.volumeName).toBe(s.pv('half'));
  await cluster.eventually(Pods, scrubber, (pod) => pod.metadata.uid !== old.uid);
  // Go follows its scrubber by a watch without a version, which this etcd cannot serve while pods are quiet.
  if (second === 'ours') {
    const status = { phase: 'Succeeded' };
    await s.client.patch(Pods, scrubber, { status }, { subresource: 'status' });
    await s.volumeIs('dirty', 'Available');
  }
  await consistently(async () => expect(await versionsIn(settled)).toEqual(before), {
    forMs: 1500,
  });
});

it("serves Go's metrics for ephemeral claims and SELinux conflicts, and explains both", async () => {
  await handOverTo(undefined);
  const registry = new Registry();
  const { manager: inProcess } = await run(/^(ephemeral|selinux)/, { registry });
  const s = await newScene();
  const lun = { fc: { wwids: [s.namespace] } };
  const scratch = { ephemeral: { volumeClaimTemplate: { spec: s.claimSpec() } } };
  const at = (level) => ({ securityContext: { seLinuxOptions: { level } } });
  await s.claim('b-v1');
  await s.pod('a', [lun, scratch], at('s0:c1'));
  await s.claimIs('a-v1', 'Pending');
  await s.pod('b', [lun, scratch], at('s0:c2'));
  await eventually(() => {
    const notes = inProcess.explain(Pods, s.at('b')).flatMap((one) => one.notes);
    expect(notes.sort().join()).toMatch(/conflicts with pod a .*pod is not owner/);
  });
  const conflict = `selinux_volume_conflict{property="SELinuxLabel",pod1_namespace="${s.namespace}",pod1_name="a",pod1_value=":::s0:c1",pod2_namespace="${s.namespace}",pod2_name="b",pod2_value=":::s0:c2"} 1`;
  expect(await registry.metrics()).toContain(conflict);
  expect(await registry.metrics()).toContain('ephemeral_volume_controller_create_total 1');
  await s.client.delete(Pods, s.at('b'));
  await eventually(async () => expect(await registry.metrics()).not.toContain(conflict));
});

it('reports the writes of the small controllers in a dry run, makes none, and comes to rest', async () => {
  await handOverTo(undefined);
  const s = await newScene();
  const { client, namespace, at, pv } = s;
  const binder = await run(/binder/);
  await s.storageClass('d.io');
  await s.pair('grown', { csi: undefined, cinder: { volumeID: 'c' } });
  await s.available('doomed', '1Mi');
  await binder.stop();
  await client.patch(Claims, at('grown'), {
    spec: { resources: { requests: { storage: '2Gi' } } },
  });
  await s.claim('doomed');
  await Promise.all([
    client.delete(Claims, at('doomed')),
    client.delete(Volumes, { name: pv('doomed') }),
  ]);
  await client.create(VolumeAttributesClasses, {
    metadata: { name: namespace },
    driverName: 'd.io',
    parameters: { a: 'b' },
  });
  await client.delete(VolumeAttributesClasses, { name: namespace });
  const lun = { fc: { wwids: [namespace] } };
  const level = (level) => ({ securityContext: { seLinuxOptions: { level } } });
  await s.pod(
    'a',
    [lun, { ephemeral: { volumeClaimTemplate: { spec: s.claimSpec() } } }],
    level('s0:c1'),
  );
  await s.pod('b', [lun], level('s0:c2'));
  const before = await versionsIn(s);

  const writes = new Set();
  const { manager: dry } = await run(/expander|ephemeral|protection|selinux/, {
    dryRun(write) {
      if ((write.namespace ?? write.name).startsWith(namespace))
        writes.add(`${write.verb} ${write.resource.kind} ${write.name}`);
    },
  });
  await eventually(() =>
    expect([...writes].sort()).toEqual([
      'create PersistentVolumeClaim a-v1',
      'patch PersistentVolumeClaim grown',
      `update PersistentVolume ${pv('doomed')}`,
      'update PersistentVolumeClaim doomed',
      `update VolumeAttributesClass ${namespace}`,
    ]),
  );
  await eventually(() => dry.status().isIdle);
  const notes = ['a', 'b']
    .flatMap((name) => dry.explain(Pods, at(name)))
    .flatMap((one) => one.notes);
  expect(notes.join()).toMatch(/conflicts with pod/);
  expect(await versionsIn(s)).toEqual(before);
  expect(await Promise.all(['a', 'b', 'grown'].map(s.eventsOf))).toEqual([[], [], []]);
});

it('runs a StatefulSet with claim templates on simulated storage, grows a claim and cleans up', async () => {
  await handOverTo(undefined);
  await Promise.all([
    cluster.nodes.add('node-1'),
    forThisTest(simulateStorage(cluster)),
    run(/^(statefulset|persistentvolume|garbage-collector)/),
  ]);
  const { client, at, claimSpec, claimIs } = await newScene();
  const labels = { app: 'db' };
  await client.create(StatefulSets, {
    metadata: at('db'),
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
      volumeClaimTemplates: [
        { metadata: { name: 'data' }, spec: { ...claimSpec(), storageClassName: undefined } },
      ],
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
    },
  });
  await cluster.eventually(StatefulSets, at('db'), ({ status }) => status.readyReplicas === 2);
  const claims = await Promise.all([0, 1].map((i) => claimIs(`data-db-${i}`, 'Bound')));
  await client.patch(Claims, at('data-db-0'), {
    spec: { resources: { requests: { storage: '5Gi' } } },
  });
  await cluster.eventually(
    Claims,
    at('data-db-0'),
    ({ status }) => status.capacity.storage === '5Gi',
  );
  await client.delete(StatefulSets, at('db'));
  for (const { spec } of claims)
    await eventually(async () =>
      expect(await client.get(Volumes, { name: spec.volumeName })).toBeUndefined(),
    );
});

it("leaves a test's own classless volumes and default class first on simulated storage", async () => {
  await handOverTo(undefined);
  await Promise.all([forThisTest(simulateStorage(cluster)), run(/binder/)]);
  const { client, namespace, pv, claim, claimIs, volume, storageClass } = await newScene();
  const classless = { storageClassName: undefined };
  await volume('before', '7Ti', classless);
  await claim('a', '7Ti', classless);
  expect((await claimIs('a', 'Bound')).spec.volumeName).toBe(pv('before'));
  await claim('b', '8Ti', classless);
  await volume('after', '8Ti', classless);
  expect((await claimIs('b', 'Bound')).spec.volumeName).toBe(pv('after'));
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  const { metadata } = await storageClass('csi.envtest.example', {
    metadata: { name: namespace, annotations },
  });
  await claim('c', '9Ti', classless);
  expect((await claimIs('c', 'Bound')).spec.storageClassName).toBe(namespace);
  await client.delete(StorageClasses, metadata);
});
