import { expect } from '@jest/globals';
import {
  CSIDrivers,
  PersistentVolumeClaims as Claims,
  PersistentVolumes as Volumes,
  Pods,
  StorageClasses,
  VolumeAttributesClasses,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { NFS, provisionedBy, STORAGE_CONTROLLERS, volumesIn } from './volumes.fixture.js';

const suite = parity({
  controllers: STORAGE_CONTROLLERS,
  // Go binds a claim that came before its volume only at a sweep.
  flags: ['--pvclaimbinder-sync-period=2s', '--enable-hostpath-provisioner'],
  prepare: ({ client }) =>
    client.create(CSIDrivers, { metadata: { name: 'se.io' }, spec: { seLinuxMount: true } }),
});
const scenario = (name, body, options) =>
  suite.scenario(name, (scene) => body(volumesIn(scene)), options);
const difference = (name, body) => suite.difference(name, (scene) => body(volumesIn(scene)));

const BY_CONTROLLER = { 'pv.kubernetes.io/bound-by-controller': 'yes' };
const COMPLETED = { 'pv.kubernetes.io/bind-completed': 'yes' };
const policy = (persistentVolumeReclaimPolicy) => ({ persistentVolumeReclaimPolicy });

scenario('binds the smallest volume that fits in every way', async (s) => {
  const labels = { labels: { tier: 'a' } };
  const gold = { volumeAttributesClassName: 'gold' };
  await Promise.all([
    s.available('small', '1Gi', gold, labels),
    s.available('class', '2Gi', { ...gold, storageClassName: 'other' }, labels),
    s.available('modes', '2Gi', { ...gold, accessModes: ['ReadOnlyMany'] }, labels),
    s.available(
      'shared',
      '2Gi',
      { ...gold, accessModes: ['ReadWriteOnce', 'ReadWriteMany'] },
      labels,
    ),
    s.available('block', '2Gi', { ...gold, volumeMode: 'Block' }, labels),
    s.available('unlabelled', '2Gi', gold),
    s.available('plain', '2Gi', {}, labels),
    s.available('reserved', '2Gi', { ...gold, claimRef: s.at('other') }, labels),
    s.available('right', '3G', gold, labels),
    s.available('large', '3Gi', gold, labels),
  ]);
  await s.available('last');
  await s.claim('data', '2Gi', { ...gold, selector: { matchLabels: labels.labels } });
  const claim = await s.claimIs('data', 'Bound');
  expect(claim.spec.volumeName).toBe(s.pv('right'));
  expect(claim.metadata.annotations).toEqual({ ...BY_CONTROLLER, ...COMPLETED });
  expect(claim.status).toEqual({
    phase: 'Bound',
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: '3G' },
    currentVolumeAttributesClassName: 'gold',
  });
  const volume = await s.volumeIs('right', 'Bound');
  expect(volume.metadata.annotations).toEqual(BY_CONTROLLER);
  expect(volume.spec.claimRef).toMatchObject({
    kind: 'PersistentVolumeClaim',
    ...s.at('data'),
    uid: claim.metadata.uid,
  });
});

scenario('honours a reservation from either side', async (s) => {
  await s.available('free');
  await s.available('mine', '5Gi', { claimRef: s.at('a'), storageClassName: 'other' });
  await s.available('named', '5Gi');
  await s.claim('a');
  await s.claim('b', '1Gi', {
    volumeName: s.pv('named'),
    selector: { matchLabels: { no: 'match' } },
  });
  expect((await s.claimIs('a', 'Bound')).spec.volumeName).toBe(s.pv('mine'));
  expect((await s.volumeIs('mine', 'Bound')).metadata.annotations).toBeUndefined();
  expect((await s.claimIs('b', 'Bound')).metadata.annotations).toEqual(COMPLETED);
  await s.claim('c', '1Gi', { volumeName: s.pv('named') });
  await s.hears(
    'c',
    `Warning FailedBinding: volume "${s.pv('named')}" already bound to a different claim.`,
  );
});

scenario('says why a claim cannot have the volume that it names', async (s) => {
  const cases = [
    [{ capacity: { storage: '1Mi' } }, 'requested PV is too small'],
    [{ storageClassName: 'other' }, 'storageClassName does not match'],
    [{ volumeAttributesClassName: 'gold' }, 'volumeAttributesClassName does not match'],
    [{ volumeMode: 'Block' }, 'incompatible volumeMode'],
    [{ accessModes: ['ReadOnlyMany'] }, 'incompatible accessMode'],
  ];
  for (const [i, [spec, cause]] of cases.entries()) {
    await s.volume(i, '1Gi', spec);
    await s.claim(`c${i}`, '1Gi', { volumeName: s.pv(i) });
    await s.hears(
      `c${i}`,
      `Warning VolumeMismatch: Cannot bind to requested volume "${s.pv(i)}": ${cause}`,
    );
  }
  const { metadata } = await s.claim('files', '9Gi');
  await s.volume('block', '9Gi', {
    volumeMode: 'Block',
    claimRef: { ...s.at('files'), uid: metadata.uid },
  });
  await s.hears(
    'files',
    `Cannot bind PersistentVolume "${s.pv('block')}" to requested PersistentVolumeClaim due to`,
  );
});

scenario(
  'marks a claim lost or misbound, and binds it again when its volume returns',
  async (s) => {
    await s.pair('data');
    await s.claim('twin', '1Gi', { volumeName: s.pv('data') }, { annotations: COMPLETED });
    await s.claimIs('twin', 'Lost');
    await s.hears('twin', 'Warning ClaimMisbound: Two claims are bound to the same volume');
    await s.client.delete(Claims, s.at('twin'));
    await s.client.delete(Volumes, { name: s.pv('data') });
    expect((await s.claimIs('data', 'Lost')).status).toEqual({ phase: 'Lost' });
    await s.hears('data', 'Warning ClaimLost: Bound claim has lost its PersistentVolume.');
    await s.volume('data');
    expect((await s.claimIs('data', 'Bound')).status.capacity).toEqual({ storage: '1Gi' });
  },
);

scenario('frees or releases a second volume that points to a bound claim', async (s) => {
  const claimRef = { ...s.at('data'), uid: (await s.pair('data')).metadata.uid };
  await s.volume('users', '1Gi', { claimRef });
  await s.volume('ours', '1Gi', { claimRef }, { annotations: BY_CONTROLLER });
  await s.volume('made', '1Gi', { claimRef, ...policy('Delete') }, provisionedBy('d.io'));
  expect((await s.volumeIs('users', 'Available')).spec.claimRef).toEqual(s.at('data'));
  expect((await s.volumeIs('ours', 'Available')).spec.claimRef).toBeUndefined();
  await s.volumeIs('made', 'Released');
});

for (const [provisioner, external] of [
  ['d.io', 'd.io'],
  ['kubernetes.io/aws-ebs', 'ebs.csi.aws.com'],
]) {
  scenario(
    `hands a claim to the provisioner of ${provisioner}, once its class exists`,
    async (s) => {
      const { metadata } = await s.claim('data');
      await s.hears(
        'data',
        `Warning ProvisioningFailed: storageclass.storage.k8s.io "${s.namespace}" not found`,
      );
      await s.storageClass(provisioner);
      await s.hears(
        'data',
        `Normal ExternalProvisioning: Waiting for a volume to be created either by the external provisioner '${external}'`,
      );
      expect((await s.claimIs('data', 'Pending')).metadata.annotations).toEqual({
        'volume.kubernetes.io/storage-provisioner': external,
        'volume.beta.kubernetes.io/storage-provisioner': external,
      });
      await s.volume('made', '1Gi', { claimRef: { ...s.at('data'), uid: metadata.uid } });
      await s.claimIs('data', 'Bound');
    },
  );
}

scenario('leaves the choice to the scheduler under WaitForFirstConsumer', async (s) => {
  await s.storageClass('kubernetes.io/no-provisioner', {
    volumeBindingMode: 'WaitForFirstConsumer',
  });
  await s.available('local');
  await s.claim('data');
  await s.hears(
    'data',
    'Normal WaitForFirstConsumer: waiting for first consumer to be created before binding',
  );
  await s.pod('db', ['data']);
  await s.hears('data', 'Normal WaitForPodScheduled: waiting for pod db to be scheduled');
  const annotations = { 'volume.kubernetes.io/selected-node': 'n' };
  const { metadata } = await s.client.patch(Claims, s.at('data'), { metadata: { annotations } });
  await s.hears(
    'data',
    'Warning ProvisioningFailed: no volume plugin matched name: kubernetes.io/no-provisioner',
  );
  await s.volumeIs('local', 'Available');
  await s.client.patch(
    Volumes,
    { name: s.pv('local') },
    { spec: { claimRef: { ...s.at('data'), uid: metadata.uid } } },
  );
  await s.claimIs('data', 'Bound');
});

scenario('retains a volume, leaves its deletion to a provisioner, or fails it', async (s) => {
  const ebs = { csi: undefined, awsElasticBlockStore: { volumeID: 'vol-1' } };
  const inTree = {
    ...provisionedBy('kubernetes.io/aws-ebs'),
    finalizers: ['kubernetes.io/pv-controller'],
  };
  const cases = {
    kept: ['Released'],
    csi: ['Released', policy('Delete'), provisionedBy('d.io')],
    ebs: ['Released', { ...policy('Delete'), ...ebs }, inTree],
    nfs: ['Failed', { ...policy('Delete'), ...NFS }],
    unscrubbable: ['Failed', policy('Recycle')],
  };
  for (const [name, [phase, ...rest]] of Object.entries(cases)) {
    await s.pair(name, ...rest);
    await s.client.delete(Claims, s.at(name));
    await s.volumeIs(name, phase);
  }
  await s.hears(
    s.pv('nfs'),
    `Warning VolumeFailedDelete: error getting deleter volume plugin for volume "${s.pv('nfs')}": no deletable volume plugin matched`,
  );
  await s.hears(
    s.pv('unscrubbable'),
    'Warning VolumeFailedRecycle: No recycler plugin found for the volume!',
  );
  const { metadata } = await s.volumeIs('ebs', 'Released');
  expect([metadata.annotations['pv.kubernetes.io/migrated-to'], metadata.finalizers]).toEqual([
    'ebs.csi.aws.com',
    undefined,
  ]);

  await s.claim('kept');
  await s.hears('kept', 'ProvisioningFailed');
  await s.volumeIs('kept', 'Released');
  await s.client.patch(Volumes, { name: s.pv('kept') }, { spec: { claimRef: null } });
  await s.claimIs('kept', 'Bound');
});

scenario('makes a hostPath volume, and deletes it only if it is under /tmp', async (s) => {
  await s.storageClass('kubernetes.io/host-path');
  await s.claim('data');
  const { metadata } = await s.claimIs('data', 'Bound');
  const at = { name: `pvc-${metadata.uid}` };
  expect(await s.client.get(Volumes, at)).toMatchObject({
    metadata: {
      annotations: { ...BY_CONTROLLER, ...provisionedBy('kubernetes.io/host-path').annotations },
      finalizers: ['kubernetes.io/pv-controller'],
    },
    spec: { hostPath: { path: expect.stringMatching(/^.tmp.hostpath_pv./) }, ...policy('Delete') },
  });
  await s.hears(
    'data',
    `Normal ProvisioningSucceeded: Successfully provisioned volume ${at.name} using kubernetes.io/host-path`,
  );
  await s.client.delete(Claims, s.at('data'));
  await eventually(async () => !(await s.client.get(Volumes, at)));

  await s.claim('block', '1Gi', { volumeMode: 'Block' });
  await s.hears('block', 'kubernetes.io/host-path does not support block volume provisioning');
  await s.pair('other', {
    ...policy('Delete'),
    csi: undefined,
    hostPath: { path: '/no/such/path' },
  });
  await s.client.delete(Claims, s.at('other'));
  await s.hears(
    s.pv('other'),
    'Warning VolumeFailedDelete: host_path deleter only supports /tmp/.+ but received provided /no/such/path',
  );
});

scenario('shows the size that a half-expanded volume still has to its next claim', async (s) => {
  const annotations = { 'volume.alpha.kubernetes.io/pre-resize-capacity': '512Mi' };
  expect((await s.pair('data', {}, { annotations })).status.capacity).toEqual({ storage: '512Mi' });
});

scenario('recycles a volume with a scrubber pod, once no pod uses it', async (s) => {
  await s.pair('data', { ...policy('Recycle'), ...NFS });
  await s.pod('db', ['data'], { nodeName: 'n' });
  await s.client.delete(Claims, s.at('data'));
  await s.hears(
    s.pv('data'),
    `Normal VolumeFailedRecycle: Volume is used by pods: ${s.namespace}/db`,
  );
  await s.client.delete(Pods, s.at('db'), { gracePeriodSeconds: 0 });
  const at = { namespace: 'default', name: `recycler-for-${s.pv('data')}` };
  expect((await s.cluster.eventually(Pods, at)).spec).toMatchObject({
    restartPolicy: 'Never',
    activeDeadlineSeconds: 300,
    volumes: [{ name: 'vol', nfs: NFS.nfs }],
    containers: [
      {
        name: 'pv-recycler',
        image: 'registry.k8s.io/build-image/debian-base:bookworm-v1.0.6',
        command: ['/bin/sh'],
        args: [
          '-c',
          'test -e /scrub && find /scrub -mindepth 1 -delete && test -z "$(ls -A /scrub)" || exit 1',
        ],
        volumeMounts: [{ name: 'vol', mountPath: '/scrub' }],
      },
    ],
  });
  await s.client.patch(Pods, at, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
  expect((await s.volumeIs('data', 'Available')).spec.claimRef).toBeUndefined();
  await s.hears(s.pv('data'), 'Normal VolumeRecycled: Volume recycled');
  expect(await s.client.get(Pods, at)).toBeUndefined();
});

scenario('hands a claim that asks for more to its resizer', async (s) => {
  await s.storageClass('d.io');
  await Promise.all([
    s.pair('csi'),
    s.pair('cinder', { csi: undefined, cinder: { volumeID: 'c' } }),
  ]);
  for (const name of ['csi', 'cinder'])
    await s.client.patch(Claims, s.at(name), {
      spec: { resources: { requests: { storage: '2Gi' } } },
    });
  await s.hears(
    'csi',
    'Normal ExternalExpanding: waiting for an external controller to expand this PVC',
  );
  await s.hears(
    'cinder',
    'Normal ExternalExpanding: CSI migration enabled for kubernetes.io/cinder; waiting for external resizer to expand the pvc',
  );
  await s.cluster.eventually(Claims, s.at('cinder'), ({ metadata }) =>
    expect(metadata.annotations['volume.kubernetes.io/storage-resizer']).toBe(
      'cinder.csi.openstack.org',
    ),
  );
  // What the resizer has yet to report is not for the binder to copy.
  await s.client.patch(Volumes, { name: s.pv('csi') }, { spec: { capacity: { storage: '2Gi' } } });
  await consistently(async () =>
    expect((await s.claimIs('csi', 'Bound')).status.capacity.storage).toBe('1Gi'),
  );
});

difference('a FlexVolume claim is told that it cannot be expanded', async (s) => {
  await s.storageClass('d.io');
  await s.pair('flex', { csi: undefined, flexVolume: { driver: 'a/b' } });
  await s.client.patch(Claims, s.at('flex'), {
    spec: { resources: { requests: { storage: '2Gi' } } },
  });
  await s.hears(
    'flex',
    'Warning VolumeResizeFailed: this controller manager runs no FlexVolume driver',
  );
});

const ephemeral = (s, metadata) => ({
  ephemeral: { volumeClaimTemplate: { metadata, spec: s.claimSpec() } },
});

scenario("makes an ephemeral volume's claim, also again, but takes no one else's", async (s) => {
  const template = { labels: { a: 'b' }, annotations: { c: 'd' } };
  await s.claim('web-v0');
  const { metadata } = await s.pod('web', [ephemeral(s, template)]);
  await s.hears(
    'web',
    `Warning FailedBinding: ephemeral volume v0: PVC ${s.namespace}/web-v0 was not created for pod ${s.namespace}/web (pod is not owner)`,
  );
  await s.client.delete(Claims, s.at('web-v0'));
  const owner = {
    apiVersion: 'v1',
    kind: 'Pod',
    name: 'web',
    uid: metadata.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  expect(await s.claimIs('web-v0', 'Pending')).toMatchObject({
    metadata: { ...template, ownerReferences: [owner] },
    spec: s.claimSpec(),
  });
  await s.client.delete(Claims, s.at('web-v0'));
  await s.claimIs('web-v0', 'Pending');
});

difference("one claim that is someone else's does not hold up a pod's other claims", async (s) => {
  await s.claim('web-v0');
  await s.pod('web', [ephemeral(s), ephemeral(s)]);
  await s.claimIs('web-v1', 'Pending');
});

scenario('keeps a deleted attributes class while a volume or a claim uses it', async (s) => {
  const at = { name: s.namespace };
  const exists = async () => !!(await s.client.get(VolumeAttributesClasses, at));
  await s.client.create(VolumeAttributesClasses, {
    metadata: at,
    driverName: 'd.io',
    parameters: { a: 'b' },
  });
  await s.cluster.eventually(VolumeAttributesClasses, at, ({ metadata }) =>
    expect(metadata.finalizers).toEqual(['kubernetes.io/vac-protection']),
  );
  await s.available('v', '1Gi', { volumeAttributesClassName: at.name });
  await s.claim('data', '1Gi', { volumeAttributesClassName: at.name });
  await s.claimIs('data', 'Bound');
  await s.client.delete(VolumeAttributesClasses, at);
  await s.client.delete(Claims, s.at('data'));
  await consistently(exists);
  await s.client.delete(Volumes, { name: s.pv('v') });
  await eventually(async () => !(await exists()));
});

const level = (value, rest) => ({ securityContext: { seLinuxOptions: { level: value }, ...rest } });
const ONE_NODE = 'If both pods land on the same node, only one of them may access the volume.';

scenario('warns pods that want one volume under different SELinux contexts', async (s) => {
  const disk = { csi: { driver: 'se.io', volumeHandle: s.namespace } };
  const away = volumesIn({ cluster: s.cluster, namespace: await s.cluster.namespace() });
  await Promise.all([s.pair('data', disk), away.pair('data', disk), s.pair('plain')]);
  await Promise.all([s.pod('x', ['plain'], level('s0:c1')), s.pod('y', ['plain'], level('s0:c2'))]);
  await s.pod('a', ['data'], level('s0:c1'));
  await s.pod('b', ['data'], level('s0:c1', { seLinuxChangePolicy: 'Recursive' }));
  await s.hears(
    'a',
    `Normal SELinuxLabelConflict: SELinuxLabel ":::s0:c1" conflicts with pod b that uses the same volume as this pod with SELinuxLabel "". ${ONE_NODE}`,
  );
  await s.hears(
    'b',
    `Normal SELinuxChangePolicyConflict: SELinuxChangePolicy "Recursive" conflicts with pod a that uses the same volume as this pod with SELinuxChangePolicy "MountOption". ${ONE_NODE}`,
  );
  await away.pod('c', ['data'], level('s0:c2'));
  await away.hears(
    'c',
    `":::s0:c2" conflicts with another pod that uses the same volume as this pod with a different SELinuxLabel. ${ONE_NODE}`,
  );
  const volumeMounts = [{ name: 'v0', mountPath: '/v' }];
  const containers = ['c1', 'c2'].map((name) => ({
    name,
    image: 'app',
    volumeMounts,
    ...level(`s0:${name}`),
  }));
  await s.pod('torn', ['data'], { containers });
  await s.hears(
    'torn',
    'Warning MultipleSELinuxLabels: Volume "v0" is mounted twice with different SELinux labels inside this pod',
  );
  expect(await s.eventsOf('x')).toEqual([]);
});

scenario(
  'gives a default class that comes later to a claim that names none',
  async (s) => {
    await Promise.all([
      s.claim('any', '7Ti', { storageClassName: undefined }),
      s.claim('none', '7Ti', { storageClassName: '' }),
    ]);
    await s.hears(
      'any',
      'Normal FailedBinding: no persistent volumes available for this claim and no storage class is set',
    );
    const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
    const { metadata } = await s.storageClass('d.io', {
      metadata: { name: s.namespace, annotations },
    });
    await s.hears('any', 'ExternalProvisioning');
    expect((await s.claimIs('any', 'Pending')).spec.storageClassName).toBe(s.namespace);
    expect((await s.claimIs('none', 'Pending')).spec.storageClassName).toBe('');
    await s.client.delete(StorageClasses, metadata);
  },
  { alone: true },
);
