import type { Metrics } from '@kcm/core';
import type { FamilySummary, Plan, Write } from './plan.js';

const PREFIX = 'endpoint_slice_controller_';
const ENDPOINT_BUCKETS = Array.from({ length: 15 }, (_, i) => 2 ** (i + 1));
/** Prometheus's defaults. They suit a count poorly, but dashboards made for Go expect them. */
const SLICE_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

const TOTALS = [
  ['endpoints_desired', 'Endpoints that slices should list.', 'endpoints'],
  ['num_endpoint_slices', 'Slices that the controller keeps.', 'slices'],
  ['desired_endpoint_slices', 'Slices that a perfect packing would take.', 'fewestSlices'],
] as const;

interface Standing {
  readonly families: readonly FamilySummary[];
  readonly distribution?: string;
}

export interface SliceMetrics {
  planned(serviceKey: string, plan: Plan): void;
  readonly wrote: (verb: Write['verb']) => void;
  synced(result: 'success' | 'stale' | 'error'): void;
  forget(serviceKey: string): void;
}

/** Go's `endpoint_slice_controller_*` metrics. The gauges count Services until `signal` aborts. */
export function sliceMetrics(metrics: Metrics, signal: AbortSignal): SliceMetrics {
  const standings = new Map<string, Standing>();
  sampleGauges(metrics, signal, standings);
  const perSync = (what: string) =>
    metrics.histogram({
      name: `${PREFIX}endpoints_${what}_per_sync`,
      help: `Endpoints ${what} by one reconcile, for each address family.`,
      buckets: ENDPOINT_BUCKETS,
    });
  const [added, removed] = [perSync('added'), perSync('removed')];
  const changed = metrics.histogram({
    name: `${PREFIX}endpointslices_changed_per_sync`,
    help: 'Slices written by one reconcile.',
    labelNames: ['topology', 'traffic_distribution'],
    buckets: SLICE_BUCKETS,
  });
  const changes = metrics.counter({
    name: `${PREFIX}changes`,
    help: 'Writes of slices.',
    labelNames: ['operation'],
  });
  const syncs = metrics.counter({
    name: `${PREFIX}syncs`,
    help: 'Reconciles of Services.',
    labelNames: ['result'],
  });
  return {
    planned(serviceKey, { families, distribution, isAuto, first, last }) {
      standings.set(serviceKey, { families, distribution });
      for (const family of families) {
        added.observe(family.added);
        removed.observe(family.removed);
      }
      changed.observe(
        { topology: isAuto ? 'Auto' : 'Disabled', traffic_distribution: distribution ?? '' },
        first.length + last.length,
      );
    },
    wrote(operation) {
      changes.inc({ operation });
    },
    synced(result) {
      syncs.inc({ result });
    },
    forget: (serviceKey) => standings.delete(serviceKey),
  };
}

function sampleGauges(
  metrics: Metrics,
  signal: AbortSignal,
  standings: ReadonlyMap<string, Standing>,
): void {
  for (const [name, help, field] of TOTALS) {
    metrics.sampled({ name: PREFIX + name, help }, signal, (gauge) => {
      const families = [...standings.values()].flatMap((standing) => standing.families);
      gauge.inc(families.reduce((sum, family) => sum + family[field], 0));
    });
  }
  const byDistribution = {
    name: `${PREFIX}services_count_by_traffic_distribution`,
    help: 'Services whose hints follow each value of trafficDistribution.',
    labelNames: ['traffic_distribution'],
  };
  metrics.sampled(byDistribution, signal, (gauge) => {
    for (const { distribution } of standings.values()) {
      if (distribution) gauge.inc({ traffic_distribution: distribution });
    }
  });
}
