import {
  PersistentVolumeClaims,
  PersistentVolumes,
  type Client,
  type Model,
  type PersistentVolume,
} from '@kcm/core';

export interface BoundClaimOptions {
  readonly namespace: string;
  /** Of the claim. The PersistentVolume is `<namespace>-<name>`. */
  readonly name: string;
  /** Default: `ReadWriteOnce`. */
  readonly accessModes?: readonly string[];
  /** Default: a CSI volume of the driver `csi.envtest.example`, whose handle is the PersistentVolume's name. */
  readonly source?: Model<'V1PersistentVolumeSpec'>;
  readonly claimMetadata?: Partial<PersistentVolume['metadata']>;
  readonly volumeMetadata?: Partial<PersistentVolume['metadata']>;
}

/** Makes a claim and a PersistentVolume that are bound to each other, and returns the latter. */
export async function createBoundClaim(
  client: Client,
  options: BoundClaimOptions,
): Promise<PersistentVolume> {
  const { namespace, name, accessModes = ['ReadWriteOnce'] } = options;
  const volumeName = `${namespace}-${name}`;
  const { source = { csi: { driver: 'csi.envtest.example', volumeHandle: volumeName } } } = options;
  const capacity = { storage: '1Gi' };
  const { metadata } = await client.create(PersistentVolumeClaims, {
    metadata: { ...options.claimMetadata, namespace, name },
    spec: { accessModes, resources: { requests: capacity }, storageClassName: '', volumeName },
  });
  const claimRef = {
    kind: 'PersistentVolumeClaim',
    apiVersion: 'v1',
    namespace,
    name,
    uid: metadata.uid,
  };
  const volume = await client.create(PersistentVolumes, {
    metadata: { ...options.volumeMetadata, name: volumeName },
    spec: { ...source, accessModes, capacity, claimRef },
  });
  const bound = { status: { phase: 'Bound' } };
  await client.patch(PersistentVolumeClaims, metadata, bound, { subresource: 'status' });
  return client.patch(PersistentVolumes, volume.metadata, bound, { subresource: 'status' });
}
