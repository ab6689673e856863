import type { Metrics } from '@kcm/core';

export const OPERATION_BUCKETS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 25, 50, 120, 300, 600];

export interface StorageOperation {
  readonly name: 'volume_attach' | 'volume_detach' | 'volume_provision' | 'volume_delete';
  readonly plugin: string;
  readonly hasFailed: boolean;
  readonly isMigrated?: boolean;
}

/** Several controllers add to this one histogram. */
export function operationDurations(
  metrics: Metrics,
): (operation: StorageOperation, durationMs: number) => void {
  const seconds = metrics.histogram({
    name: 'storage_operation_duration_seconds',
    help: 'Seconds that an operation on a volume took.',
    labelNames: ['volume_plugin', 'operation_name', 'status', 'migrated'],
    buckets: OPERATION_BUCKETS,
  });
  return ({ name, plugin, hasFailed, isMigrated = false }, durationMs) => {
    const status = hasFailed ? 'fail-unknown' : 'success';
    seconds.observe(
      { volume_plugin: plugin, operation_name: name, status, migrated: String(isMigrated) },
      durationMs / 1000,
    );
  };
}
