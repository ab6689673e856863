import { formatCidr } from '@kcm/cidr';
import type { Metrics } from '@kcm/core';
import type { PoolObserver } from './allocator.js';
import type { Pool } from './pool.js';

const labelNames = ['clusterCIDR'] as const;
const spec = (name: string, help: string) => ({
  name: `node_ipam_controller_${name}`,
  help,
  labelNames,
});
const labelsOf = (pool: Pool) => ({ clusterCIDR: formatCidr(pool.range) });

export function poolObserver(metrics: Metrics): PoolObserver {
  const allocations = metrics.counter(
    spec('cidrset_cidrs_allocations_total', 'Ranges that were taken.'),
  );
  const releases = metrics.counter(
    spec('cidrset_cidrs_releases_total', 'Ranges that were given up.'),
  );
  const searches = metrics.histogram({
    ...spec('cidrset_allocation_tries_per_request', 'Taken ranges that a search passed over.'),
    buckets: [1, 5, 25, 125, 625],
  });
  return {
    occupied(pool, count) {
      allocations.inc(labelsOf(pool), count);
    },
    released(pool) {
      releases.inc(labelsOf(pool));
    },
    searched(pool, tries) {
      searches.observe(labelsOf(pool), tries);
    },
  };
}

export function samplePools(metrics: Metrics, pools: readonly Pool[], signal: AbortSignal): void {
  // The misspelling is Go's, and dashboards depend on it.
  metrics.sampled(
    spec('cirdset_max_cidrs', 'How many nodes a range has room for.'),
    signal,
    (gauge) => {
      for (const pool of pools) gauge.set(labelsOf(pool), pool.size);
    },
  );
  metrics.sampled(
    spec('cidrset_usage_cidrs', 'The share of a range that is taken.'),
    signal,
    (gauge) => {
      for (const pool of pools) gauge.set(labelsOf(pool), pool.used / pool.size);
    },
  );
}
