import { own, type Labels, type Model } from '@kcm/core';
import { MIGRATED } from './plugins.js';

type PodSources = Model<'V1Volume'>;
type PersistentSources = Model<'V1PersistentVolumeSpec'>;

export type InTreeSources = Pick<
  PodSources,
  'awsElasticBlockStore' | 'gcePersistentDisk' | 'azureDisk' | 'vsphereVolume' | 'portworxVolume'
> &
  Pick<PersistentSources, 'azureFile' | 'cinder'>;

/** Where a source is written down: in a PersistentVolume, or inline in a pod. */
export interface Origin {
  /** Of the PersistentVolume, or of the pod's volume. */
  readonly name: string;
  /** Of the claim, or of the pod. */
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

/** An in-tree source as its CSI driver knows it. */
export interface Migrated {
  readonly csi: Model<'V1CSIPersistentVolumeSource'>;
  /** The access mode of an inline volume. Default: `ReadWriteOnce`. */
  readonly inlineMode?: string;
  /** What events call an inline volume. */
  readonly inlineLabel: string;
}

export type Migration = Migrated | { readonly problem: string };

/** Every handle here has to equal, to the letter, the one that kubelet derives from the same source. */
export function migrate(sources: InTreeSources, origin: Origin): Migration | undefined {
  if (sources.awsElasticBlockStore) return elasticBlockStore(sources.awsElasticBlockStore);
  if (sources.gcePersistentDisk) return persistentDisk(sources.gcePersistentDisk, origin);
  if (sources.azureDisk) return azureDisk(sources.azureDisk);
  if (sources.azureFile) return azureFile(sources.azureFile, origin);
  if (sources.cinder) {
    const { volumeID: volumeHandle, fsType, readOnly } = sources.cinder;
    return labelled({ driver: MIGRATED.cinder.driver, volumeHandle, fsType, readOnly });
  }
  if (sources.vsphereVolume) {
    const { volumePath: volumeHandle, fsType, storagePolicyName } = sources.vsphereVolume;
    const volumeAttributes = storagePolicyName
      ? { storagepolicyname: storagePolicyName }
      : undefined;
    return labelled({
      driver: MIGRATED.vsphereVolume.driver,
      volumeHandle,
      fsType,
      volumeAttributes,
    });
  }
  if (!sources.portworxVolume) return undefined;
  const { volumeID: volumeHandle, fsType, readOnly } = sources.portworxVolume;
  return {
    ...labelled({ driver: MIGRATED.portworxVolume.driver, volumeHandle, fsType }),
    inlineMode: readOnly ? 'ReadOnlyMany' : undefined,
  };
}

function labelled(csi: Migrated['csi'], disk = csi.volumeHandle): Migrated {
  return { csi, inlineLabel: `${csi.driver}-${disk}` };
}

function elasticBlockStore(source: Model<'V1AWSElasticBlockStoreVolumeSource'>): Migration {
  const { volumeID, fsType, readOnly, partition = 0 } = source;
  const volumeHandle = volumeID.startsWith('aws://')
    ? /^aws:\/\/[^/]*\/+(vol-[^/]*)\/*$/.exec(volumeID)?.[1]
    : volumeID;
  if (!volumeHandle) return { problem: 'its volumeID is not of the form aws://zone/vol-id' };
  const volumeAttributes = { partition: String(partition) };
  return labelled({
    driver: MIGRATED.awsElasticBlockStore.driver,
    volumeHandle,
    fsType,
    readOnly,
    volumeAttributes,
  });
}

function persistentDisk(
  { pdName, fsType, readOnly, partition }: Model<'V1GCEPersistentDiskVolumeSource'>,
  { labels }: Origin,
): Migration {
  const zones = ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone']
    .map((key) => own(labels, key))
    .find(Boolean);
  const location = locationOf(zones?.split('__') ?? ['UNSPECIFIED']);
  if (!location) return { problem: 'the zones in its label are not those of one region' };
  const csi = {
    driver: MIGRATED.gcePersistentDisk.driver,
    volumeHandle: `projects/UNSPECIFIED/${location}/disks/${pdName}`,
    fsType,
    readOnly,
    volumeAttributes: { partition: partition ? String(partition) : '' },
  };
  return { ...labelled(csi, pdName), inlineMode: readOnly ? 'ReadOnlyMany' : undefined };
}

function locationOf(zones: readonly string[]): string | undefined {
  if (zones.length === 1) return `zones/${zones.join()}`;
  const [region, ...others] = new Set(zones.map((zone) => /^([^-]*-[^-]*)-[^-]*$/.exec(zone)?.[1]));
  return region && others.length === 0 ? `regions/${region}` : undefined;
}

function azureDisk(source: Model<'V1AzureDiskVolumeSource'>): Migration {
  const { diskURI: volumeHandle, kind = 'Managed', cachingMode, fsType, readOnly } = source;
  if (kind !== 'Managed') return { problem: `it is an Azure disk of kind ${kind}, not Managed` };
  const volumeAttributes = {
    kind,
    ...(cachingMode && { cachingmode: cachingMode }),
    ...(fsType !== undefined && { fstype: fsType }),
  };
  return {
    csi: { driver: MIGRATED.azureDisk.driver, volumeHandle, fsType, readOnly, volumeAttributes },
    inlineLabel: volumeHandle,
  };
}

function azureFile(source: Model<'V1AzureFilePersistentVolumeSource'>, origin: Origin): Migration {
  const { secretName, shareName, readOnly } = source;
  // The apiserver sends null for none, and a cache that holds the whole object keeps it.
  const namespace = source.secretNamespace ?? origin.namespace;
  if (!namespace) return { problem: 'the namespace of its secret is not known' };
  const account = storageAccountIn(secretName);
  const group = own(origin.annotations, 'kubernetes.io/azure-file-resource-group') ?? '';
  const volumeHandle = [group, account, shareName, origin.name, namespace].join('#');
  return {
    csi: {
      driver: MIGRATED.azureFile.driver,
      volumeHandle,
      readOnly,
      volumeAttributes: { sharename: shareName },
      nodeStageSecretRef: { name: secretName, namespace },
    },
    inlineMode: 'ReadWriteMany',
    inlineLabel: volumeHandle,
  };
}

/** What `azure-storage-account-(.+)-secret` captures, or else the whole name. As a RegExp it takes quadratic time. */
function storageAccountIn(secretName: string): string {
  const prefix = 'azure-storage-account-';
  for (const line of secretName.split('\n')) {
    const [start, end] = [line.indexOf(prefix), line.lastIndexOf('-secret')];
    if (start >= 0 && end > start + prefix.length) return line.slice(start + prefix.length, end);
  }
  return secretName;
}
