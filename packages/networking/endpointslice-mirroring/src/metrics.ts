import type { EndpointSlice, Term } from '@kcm/core';
import type { Mirror } from './mirror.js';
import { entriesOf } from './plan.js';

const PREFIX = 'endpoint_slice_mirroring_controller_';
const doubling = (first: number): number[] => Array.from({ length: 15 }, (_, i) => first * 2 ** i);

export interface MirrorMetrics {
  /** Notes what a key is to have, and what it had. Without a mirror it is no longer counted. */
  planned(key: string, mirror: Mirror | undefined, slices: readonly EndpointSlice[]): void;
  wrote(operation: 'create' | 'update' | 'delete'): void;
  took(durationMs: number): void;
}

/** Go's `endpoint_slice_mirroring_controller_*` metrics. */
export function mirrorMetrics({
  metrics,
  signal,
}: Pick<Term, 'metrics' | 'signal'>): MirrorMetrics {
  const totals = new Map<string, { endpoints: number; slices: number }>();
  for (const [name, help, field] of [
    ['endpoints_desired', 'Endpoints that mirrors should list.', 'endpoints'],
    ['num_endpoint_slices', 'Slices that the controller keeps.', 'slices'],
    ['desired_endpoint_slices', 'Slices that a perfect packing would take.', 'slices'],
  ] as const) {
    metrics.sampled({ name: PREFIX + name, help }, signal, (gauge) => {
      for (const total of totals.values()) gauge.inc(total[field]);
    });
  }
  const perSync = (what: string) =>
    metrics.histogram({
      name: `${PREFIX}${what}_per_sync`,
      help: `The ${what.replace('_', ' ')} by one reconcile.`,
      buckets: doubling(2),
    });
  const added = perSync('endpoints_added');
  const updated = perSync('endpoints_updated');
  const removed = perSync('endpoints_removed');
  const skipped = perSync('addresses_skipped');
  const changes = metrics.counter({
    name: `${PREFIX}changes`,
    help: 'Writes of slices.',
    labelNames: ['operation'],
  });
  const duration = metrics.histogram({
    name: `${PREFIX}endpoints_sync_duration`,
    help: 'How long a reconcile took, in seconds.',
    buckets: doubling(0.001),
  });
  return {
    planned(key, mirror, slices) {
      totals.delete(key);
      if (!mirror) return;
      const before = new Map(slices.flatMap(entriesOf));
      const after = mirror.contents.flatMap(entriesOf);
      const staying = after.filter(([where]) => before.has(where));
      totals.set(key, { endpoints: after.length, slices: mirror.contents.length });
      added.observe(after.length - staying.length);
      updated.observe(staying.filter(([where, says]) => before.get(where) !== says).length);
      removed.observe(before.size - staying.length);
      skipped.observe(mirror.invalid + mirror.excess);
    },
    wrote(operation) {
      changes.inc({ operation });
    },
    took(durationMs) {
      duration.observe(durationMs / 1000);
    },
  };
}
