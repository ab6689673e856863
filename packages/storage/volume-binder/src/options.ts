import { option, type ValuesOf } from '@kcm/core';

export const options = {
  syncPeriodMs: option.duration(
    'pvclaimbinder-sync-period',
    '15s',
    'How often the event of a waiting claim is repeated, and a failed recycling is tried again.',
  ),
  enableDynamicProvisioning: option.boolean(
    'enable-dynamic-provisioning',
    true,
    'Hand claims that no volume fits to the provisioner of their StorageClass.',
  ),
  enableHostPathProvisioner: option.boolean(
    'enable-hostpath-provisioner',
    false,
    'Make hostPath volumes under /tmp for kubernetes.io/host-path. For tests on one node only.',
  ),
  nfsTemplateFile: option.string(
    'pv-recycler-pod-template-filepath-nfs',
    '',
    'A pod in YAML or JSON that scrubs NFS volumes. Its first volume is replaced.',
  ),
  nfsMinimumTimeoutSeconds: option.integer(
    'pv-recycler-minimum-timeout-nfs',
    300,
    'The least activeDeadlineSeconds of a pod that scrubs an NFS volume.',
  ),
  nfsSecondsPerGi: option.integer(
    'pv-recycler-increment-timeout-nfs',
    30,
    'The activeDeadlineSeconds for each Gi of an NFS volume that is scrubbed.',
  ),
  hostPathTemplateFile: option.string(
    'pv-recycler-pod-template-filepath-hostpath',
    '',
    'A pod in YAML or JSON that scrubs hostPath volumes. Its first volume is replaced.',
  ),
  hostPathMinimumTimeoutSeconds: option.integer(
    'pv-recycler-minimum-timeout-hostpath',
    60,
    'The least activeDeadlineSeconds of a pod that scrubs a hostPath volume.',
  ),
  hostPathSecondsPerGi: option.integer(
    'pv-recycler-timeout-increment-hostpath',
    30,
    'The activeDeadlineSeconds for each Gi of a hostPath volume that is scrubbed.',
  ),
};

export type Settings = ValuesOf<typeof options>;

/** A period of zero means none. */
export function periodMs({ syncPeriodMs }: Settings): number | undefined {
  return syncPeriodMs || undefined;
}
