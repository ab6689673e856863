import type { KubeObject, PersistentVolume, Term } from '@kcm/core';
import { OPERATION_BUCKETS, operationDurations } from '@kcm/volume-sources';
import { HOST_PATH } from './volumes/host-path.js';
import type { watches } from './watches.js';

const OPERATION_LABELS = ['plugin_name', 'operation_name'] as const;

type Operation = 'provision' | 'delete';
type BinderTerm = Pick<Term<typeof watches>, 'caches' | 'clock' | 'metrics' | 'signal'>;

export interface BinderMetrics {
  /** Starts the clock for what a provisioner is asked to do, unless it is running. */
  begin(operation: Operation, object: KubeObject, plugin: string): void;
  finish(object: KubeObject): void;
  abandon(object: KubeObject): void;
  fail(operation: Operation, plugin: string): void;
  /** Measures work that the hostPath plugin does in the manager. */
  timing<T>(operation: Operation, work: Promise<T>): Promise<T>;
  assigningClass(write: Promise<unknown>): Promise<void>;
}

export function serveMetrics(term: BinderTerm): BinderMetrics {
  const { metrics, clock } = term;
  serveCounts(term);
  const seconds = metrics.histogram({
    name: 'volume_operation_total_seconds',
    help: 'Seconds from handing a claim or volume to its provisioner until it is bound or gone.',
    labelNames: OPERATION_LABELS,
    buckets: OPERATION_BUCKETS,
  });
  const errors = metrics.counter({
    name: 'volume_operation_total_errors',
    help: 'Provisionings and deletions of volumes that failed.',
    labelNames: OPERATION_LABELS,
  });
  const assigned = metrics.counter({
    name: 'retroactive_storageclass_total',
    help: 'Attempts to give the default StorageClass to a claim that was made before it.',
  });
  const unassigned = metrics.counter({
    name: 'retroactive_storageclass_errors_total',
    help: 'Failed attempts to give the default StorageClass to a claim that was made before it.',
  });
  const observe = operationDurations(metrics);
  const running = new Map<string, { operation: Operation; plugin: string; sinceMs: number }>();
  return {
    begin(operation, { metadata: { uid } }, plugin) {
      if (!running.has(uid)) running.set(uid, { operation, plugin, sinceMs: clock.monotonic() });
    },
    finish({ metadata: { uid } }) {
      const found = running.get(uid);
      if (!found) return;
      running.delete(uid);
      const labels = { plugin_name: found.plugin, operation_name: found.operation };
      seconds.observe(labels, (clock.monotonic() - found.sinceMs) / 1000);
    },
    abandon: ({ metadata }) => void running.delete(metadata.uid),
    fail(operation, plugin) {
      errors.inc({ plugin_name: plugin, operation_name: operation });
    },
    async timing(operation, work) {
      const sinceMs = clock.monotonic();
      const hasFailed = (await Promise.allSettled([work]))[0].status === 'rejected';
      const name = `volume_${operation}` as const;
      observe({ name, plugin: HOST_PATH, hasFailed }, clock.monotonic() - sinceMs);
      if (hasFailed) this.fail(operation, HOST_PATH);
      return work;
    },
    async assigningClass(write) {
      assigned.inc();
      await write.catch((error: unknown) => {
        unassigned.inc();
        throw error;
      });
    },
  };
}

/** These are counted only at a scrape. */
function serveCounts({ metrics, caches, signal }: BinderTerm): void {
  for (const state of ['bound', 'unbound']) {
    const isIn = ({ status }: { status?: { phase?: string } }): boolean =>
      (status?.phase === 'Bound') === (state === 'bound');
    const volumes = {
      name: `pv_collector_${state}_pv_count`,
      help: `PersistentVolumes that are ${state}.`,
      labelNames: ['storage_class'],
    };
    metrics.sampled(volumes, signal, (gauge) => {
      for (const { spec } of caches.volumes.list().filter(isIn))
        gauge.inc({ storage_class: spec?.storageClassName ?? '' });
    });
    const claims = {
      name: `pv_collector_${state}_pvc_count`,
      help: `PersistentVolumeClaims that are ${state}.`,
      labelNames: ['namespace', 'storage_class', 'volume_attributes_class'],
    };
    metrics.sampled(claims, signal, (gauge) => {
      for (const { metadata, spec } of caches.claims.list().filter(isIn)) {
        gauge.inc({
          namespace: metadata.namespace,
          storage_class: spec?.storageClassName ?? '',
          volume_attributes_class: spec?.volumeAttributesClassName ?? '',
        });
      }
    });
  }
  const total = {
    name: 'pv_collector_total_pv_count',
    help: 'PersistentVolumes, by their in-tree plugin if they have one.',
    labelNames: ['plugin_name', 'volume_mode'],
  };
  metrics.sampled(total, signal, (gauge) => {
    for (const volume of caches.volumes.list())
      gauge.inc({ plugin_name: pluginOf(volume), volume_mode: volume.spec?.volumeMode });
  });
}

function pluginOf({ spec }: PersistentVolume): string {
  if (spec?.nfs) return 'kubernetes.io/nfs';
  if (spec?.hostPath) return HOST_PATH;
  return spec?.portworxVolume ? 'kubernetes.io/portworx-volume' : 'N/A';
}
