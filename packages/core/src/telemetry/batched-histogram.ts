import { Histogram, type HistogramConfiguration } from 'prom-client';

const BATCH = 200;

/**
 * A histogram for what every request or reconcile measures. What `observe` is given is filed in
 * batches and at each scrape, which costs less than to file each value between other work.
 */
export function batchedHistogram<L extends string>(
  configuration: HistogramConfiguration<L>,
): Histogram<L> {
  const unfiled: unknown[][] = [];
  const collect = (): void => {
    for (const observation of unfiled.splice(0)) file(...observation);
  };
  const histogram = new Histogram({ ...configuration, collect });
  const file = histogram.observe.bind(histogram) as (...observation: unknown[]) => void;
  histogram.observe = (...observation: unknown[]) => {
    if (unfiled.push(observation) >= BATCH) collect();
  };
  return histogram;
}
