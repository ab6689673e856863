import { expect } from '@jest/globals';
import { Events, Nodes, Pods, VolumeAttachments } from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const CONTROLLERS = ['persistentvolume-attach-detach-controller'];
export const DRIVER = 'csi.envtest.example';

/** Nodes and pods of one scenario. Its nodes are named `<namespace>-<letter>`, and run nothing. */
export function sceneIn({ client }, namespace) {
  const nodeName = (letter) => `${namespace}-${letter}`;
  const attachments = async (letter) =>
    (await client.list(VolumeAttachments)).items.filter(
      ({ spec }) => spec.nodeName === nodeName(letter),
    );
  const listed = async (letter) => {
    const { status } = await client.get(Nodes, { name: nodeName(letter) });
    return (status.volumesAttached ?? []).map(({ name }) => name).sort();
  };
  return {
    nodeName,
    attachments,
    listed,
    volume: (claim) => `kubernetes.io/csi/${DRIVER}^${namespace}-${claim}`,
    node(
      letter,
      status = {},
      annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' },
    ) {
      return client.create(Nodes, {
        metadata: { name: nodeName(letter), annotations },
        status: { conditions: [{ type: 'Ready', status: 'True' }], ...status },
      });
    },
    /** Each volume is the name of a claim, or a source. */
    pod(name, letter, ...sources) {
      const volumes = sources.map((source, i) => ({
        name: `v${i}`,
        ...(typeof source === 'string' ? { persistentVolumeClaim: { claimName: source } } : source),
      }));
      const spec = {
        nodeName: nodeName(letter),
        containers: [{ name: 'app', image: 'app' }],
        volumes,
      };
      return client.create(Pods, { metadata: { namespace, name }, spec });
    },
    removePod: (name) => client.delete(Pods, { namespace, name }, { gracePeriodSeconds: 0 }),
    untilListed: (letter, ...names) =>
      eventually(async () => expect(await listed(letter)).toEqual(names.sort())),
    untilDetached: (letter) =>
      eventually(async () => expect(await attachments(letter)).toEqual([])),
    untilEvent: (name, type, reason, message) =>
      eventually(async () => {
        const { items } = await client.list(Events, {
          namespace,
          fieldSelector: `involvedObject.name=${name}`,
        });
        const source = { component: 'attachdetach-controller' };
        expect(items).toContainEqual(expect.objectContaining({ type, reason, message, source }));
      }),
  };
}

const csi = (driver, volumeHandle, more = {}, mode = 'ReadWriteOnce') => ({
  name: `kubernetes.io/csi/${driver}^${volumeHandle}`,
  inline: { csi: { driver, volumeHandle, ...more }, accessModes: [mode], volumeMode: 'Filesystem' },
});
const gce = (path, ...rest) =>
  csi('pd.csi.storage.gke.io', `projects/UNSPECIFIED/${path}`, ...rest);

/**
 * In-tree sources with the names and inline specs that Go gives them. `id` makes the disks unique,
 * and `owner` is the name of the PersistentVolume, or of the pod's volume, at an index.
 */
export function inTreeDisks(id, namespace, owner) {
  const [fsType, readOnly] = ['xfs', true];
  return [
    {
      source: {
        azureFile: { secretName: 'azure-storage-account-acct-secret', shareName: id, readOnly },
      },
      ...csi(
        'file.csi.azure.com',
        `#acct#${id}#${owner(0)}#${namespace}`,
        {
          readOnly,
          volumeAttributes: { sharename: id },
          nodeStageSecretRef: { name: 'azure-storage-account-acct-secret', namespace },
        },
        'ReadWriteMany',
      ),
    },
    {
      source: { azureFile: { secretName: 'key', shareName: id, secretNamespace: 'keys' } },
      metadata: { annotations: { 'kubernetes.io/azure-file-resource-group': 'group' } },
      ...csi('file.csi.azure.com', `group#key#${id}#${owner(1)}#keys`),
    },
    {
      source: { awsElasticBlockStore: { volumeID: `aws://zone/vol-${id}`, fsType, partition: 2 } },
      ...csi('ebs.csi.aws.com', `vol-${id}`, { fsType, volumeAttributes: { partition: '2' } }),
    },
    {
      source: { awsElasticBlockStore: { volumeID: `vol-bare-${id}`, readOnly } },
      ...csi('ebs.csi.aws.com', `vol-bare-${id}`, {
        readOnly,
        volumeAttributes: { partition: '0' },
      }),
    },
    {
      source: { gcePersistentDisk: { pdName: id, fsType, partition: 1 } },
      ...gce(`zones/UNSPECIFIED/disks/${id}`, { fsType, volumeAttributes: { partition: '1' } }),
    },
    {
      source: { gcePersistentDisk: { pdName: `ro-${id}`, readOnly } },
      ...gce(
        `zones/UNSPECIFIED/disks/ro-${id}`,
        { readOnly, volumeAttributes: { partition: '' } },
        'ReadOnlyMany',
      ),
    },
    {
      source: { gcePersistentDisk: { pdName: id } },
      metadata: { labels: { 'topology.kubernetes.io/zone': 'us-east1-a' } },
      ...gce(`zones/us-east1-a/disks/${id}`),
    },
    {
      source: { gcePersistentDisk: { pdName: id } },
      metadata: { labels: { 'failure-domain.beta.kubernetes.io/zone': 'us-east1-a__us-east1-b' } },
      ...gce(`regions/us-east1/disks/${id}`),
    },
    {
      source: {
        azureDisk: { diskName: id, diskURI: `/subscriptions/s/disks/${id}`, kind: 'Managed' },
      },
      ...csi('disk.csi.azure.com', `/subscriptions/s/disks/${id}`, {
        fsType: 'ext4',
        volumeAttributes: { cachingmode: 'ReadWrite', fstype: 'ext4', kind: 'Managed' },
      }),
    },
    {
      source: { cinder: { volumeID: id, fsType, readOnly } },
      ...csi('cinder.csi.openstack.org', id, { fsType, readOnly }),
    },
    {
      source: { vsphereVolume: { volumePath: `[store] ${id}.vmdk`, fsType } },
      ...csi('csi.vsphere.vmware.com', `[store] ${id}.vmdk`, { fsType }),
    },
    {
      source: { fc: { targetWWNs: [id, 'second'], lun: 0 } },
      name: `kubernetes.io/fc/[${id} second]:0`,
    },
    { source: { fc: { wwids: [id, 'second'] } }, name: `kubernetes.io/fc/[${id} second]` },
    {
      source: {
        iscsi: { targetPortal: '127.0.0.1:3260', iqn: `iqn.2001-04.com.example:${id}`, lun: 0 },
      },
      name: `kubernetes.io/iscsi/127.0.0.1:3260:iqn.2001-04.com.example:${id}:0`,
    },
  ];
}

/** Makes a pod on node `a` with each disk as a claim, and one on `b` with each that can be inline. */
export async function useInTreeDisks(scene, storage, namespace) {
  const persistent = inTreeDisks(`pv-${namespace}`, namespace, (i) => `${namespace}-disk-${i}`);
  const inline = inTreeDisks(`in-${namespace}`, namespace, (i) => `v${i}`).filter(
    ({ metadata }) => !metadata,
  );
  await Promise.all([scene.node('a'), scene.node('b')]);
  await Promise.all(
    persistent.map(({ source, metadata: volumeMetadata }, i) =>
      storage.provision({ namespace, name: `disk-${i}`, source, volumeMetadata }),
    ),
  );
  await scene.pod('claims', 'a', ...persistent.map((_, i) => `disk-${i}`));
  await scene.pod('inline', 'b', ...inline.map(({ source }) => source));
  await scene.untilListed('a', ...persistent.map(({ name }) => name));
  await scene.untilListed('b', ...inline.map(({ name }) => name));
  return { persistent, inline };
}
