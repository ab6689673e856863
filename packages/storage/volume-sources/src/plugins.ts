/** The in-tree plugins whose work CSI drivers have taken over, by the field of their volume source. */
export const MIGRATED = {
  awsElasticBlockStore: { plugin: 'kubernetes.io/aws-ebs', driver: 'ebs.csi.aws.com' },
  gcePersistentDisk: { plugin: 'kubernetes.io/gce-pd', driver: 'pd.csi.storage.gke.io' },
  azureDisk: { plugin: 'kubernetes.io/azure-disk', driver: 'disk.csi.azure.com' },
  azureFile: { plugin: 'kubernetes.io/azure-file', driver: 'file.csi.azure.com' },
  cinder: { plugin: 'kubernetes.io/cinder', driver: 'cinder.csi.openstack.org' },
  vsphereVolume: { plugin: 'kubernetes.io/vsphere-volume', driver: 'csi.vsphere.vmware.com' },
  portworxVolume: { plugin: 'kubernetes.io/portworx-volume', driver: 'pxd.portworx.com' },
} as const;

type Field = keyof typeof MIGRATED;
type MigratedPlugin = (typeof MIGRATED)[Field];

const FIELDS = Object.keys(MIGRATED) as Field[];

/** By the name that a StorageClass or an annotation gives it. */
export function migratedPluginNamed(name: string | undefined): MigratedPlugin | undefined {
  return name ? Object.values(MIGRATED).find(({ plugin }) => plugin === name) : undefined;
}

/** By the source of a PersistentVolume, or of a pod's volume. */
export function migratedPluginOf(
  sources: Partial<Record<Field, object>> = {},
): MigratedPlugin | undefined {
  const field = FIELDS.find((one) => sources[one]);
  return field && MIGRATED[field];
}
