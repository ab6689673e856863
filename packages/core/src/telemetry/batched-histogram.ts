import { Histogram, type HistogramConfiguration, type LabelValues } from 'prom-client';

const BATCH = 200;

/**
 * A histogram for what every request or reconcile measures. It files its values in batches and at each
 * scrape, which costs less than to file each between other work.
 */
export class BatchedHistogram<L extends string> extends Histogram<L> {
  readonly #unfiled: { labels: LabelValues<L>; value: number }[] = [];

  constructor(configuration: HistogramConfiguration<L>) {
    super({
      ...configuration,
      collect: () => {
        this.#file();
      },
    });
  }

  record(labels: LabelValues<L>, value: number): void {
    if (this.#unfiled.push({ labels, value }) >= BATCH) this.#file();
  }

  #file(): void {
    for (const { labels, value } of this.#unfiled.splice(0)) this.observe(labels, value);
  }
}
