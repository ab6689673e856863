import { realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import {
  isRecord,
  type Draft,
  type PersistentVolume,
  type PersistentVolumeClaim,
  type StorageClass,
} from '@kcm/core';
import { BOUND_BY_CONTROLLER, PROVISIONED_BY } from '../annotations.js';
import { claimRefTo } from '../claims/binding.js';

/** The one plugin that runs in the manager. It is for test clusters whose only node shares its disk. */
export const HOST_PATH = 'kubernetes.io/host-path';
/** Holds a volume until an in-tree plugin has deleted its disk. */
export const IN_TREE_FINALIZER = 'kubernetes.io/pv-controller';
const ROOT = '/tmp';

export function whyNotProvisionable(
  { spec }: PersistentVolumeClaim,
  { metadata, mountOptions = [] }: StorageClass,
): string | undefined {
  if (spec?.dataSource ?? spec?.dataSourceRef)
    return `plugin "${HOST_PATH}" is not a CSI plugin. Only CSI plugin can provision a claim with a datasource`;
  if (mountOptions.length > 0)
    return `Mount options are not supported by the provisioner but StorageClass "${metadata.name}" has mount options [${mountOptions.join(' ')}]`;
  if (spec?.volumeMode === 'Block')
    return `${HOST_PATH} does not support block volume provisioning`;
  // Its claim would never take a volume without that class.
  if (spec?.volumeAttributesClassName) return `${HOST_PATH} does not support attributes classes`;
  return undefined;
}

/** Its name and path follow from the claim, so a repeated create makes no second one. Kubelet makes the directory. */
export function hostPathVolumeFor(
  claim: PersistentVolumeClaim,
  { metadata, reclaimPolicy }: StorageClass,
): Draft<PersistentVolume> {
  const { uid } = claim.metadata;
  return {
    metadata: {
      name: `pvc-${uid}`,
      annotations: {
        'kubernetes.io/createdby': 'hostpath-dynamic-provisioner',
        [BOUND_BY_CONTROLLER]: 'yes',
        [PROVISIONED_BY]: HOST_PATH,
      },
      finalizers: reclaimPolicy === 'Delete' ? [IN_TREE_FINALIZER] : undefined,
    },
    spec: {
      hostPath: { path: `${ROOT}/hostpath_pv/${uid}`, type: 'DirectoryOrCreate' },
      claimRef: claimRefTo(claim),
      capacity: { storage: claim.spec?.resources?.requests?.storage ?? '0' },
      accessModes: claim.spec?.accessModes,
      storageClassName: metadata.name,
      persistentVolumeReclaimPolicy: reclaimPolicy,
    },
  };
}

export function isDeletable(path: string): boolean {
  return /^\/tmp\/[^/]/.test(posix.normalize(path));
}

/** Removes a deletable path from the manager's own disk, unless a link on the way leads out of /tmp. */
export async function removeDirectory(path: string): Promise<void> {
  const parent = await realpath(dirname(posix.normalize(path))).catch((error: unknown) => {
    if (!isRecord(error) || error.code !== 'ENOENT') throw error;
  });
  if (!parent) return;
  if (!`${parent}/`.startsWith(`${await realpath(ROOT)}/`))
    throw new Error(`${path} leads out of ${ROOT} through a link`);
  await rm(join(parent, basename(posix.normalize(path))), { recursive: true, force: true });
}
