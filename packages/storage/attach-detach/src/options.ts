import { option } from '@kcm/core';

export const options = {
  maxWaitForUnmountMs: option.duration(
    'attach-detach-max-wait-for-unmount',
    '6m',
    'How long a volume that no pod needs may stay mounted on an unhealthy or deleted node before it is detached by force.',
  ),
  disableForceDetachOnTimeout: option.boolean(
    'disable-force-detach-on-timeout',
    false,
    'Detach a mounted volume only from a node with the out-of-service taint.',
  ),
  reconcileSyncPeriodMs: option.duration(
    'attach-detach-reconcile-sync-period',
    '1m',
    'The longest that a volume which is waiting or failing goes without another look.',
    { min: 1000 },
  ),
  disableReconcileSync: option.boolean(
    'disable-attach-detach-reconcile-sync',
    false,
    'Trust the volumes that a node lists as attached, and do not repair one whose attachment is lost.',
  ),
};
