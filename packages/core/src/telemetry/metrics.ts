import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { onAbort } from '../time/signals.js';
import { batchedHistogram } from './batched-histogram.js';

/** A Prometheus metric with the labels `L`. */
export interface MetricSpec<L extends string> {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly L[];
}

type Sampler<L extends string> = (gauge: Gauge<L>) => void;

/** Makes each metric once in a registry, however many terms or controllers ask for it. */
export class Metrics {
  readonly #registry: Registry;
  readonly #samplers = new Map<string, Set<Sampler<string>>>();

  constructor(registry = new Registry()) {
    this.#registry = registry;
  }

  counter<L extends string = never>(spec: MetricSpec<L>): Counter<L> {
    return this.#once(spec, (registers) => new Counter({ ...spec, registers }));
  }

  gauge<L extends string = never>(spec: MetricSpec<L>): Gauge<L> {
    return this.#once(spec, (registers) => new Gauge({ ...spec, registers }));
  }

  histogram<L extends string = never>(spec: MetricSpec<L> & { buckets: number[] }): Histogram<L> {
    return this.#once(spec, (registers) => new Histogram({ ...spec, registers }));
  }

  /** @internal */
  batchedHistogram<L extends string>(spec: MetricSpec<L> & { buckets: number[] }): Histogram<L> {
    return this.#once(spec, (registers) => batchedHistogram({ ...spec, registers }));
  }

  /** A gauge that `sample` fills at each scrape until `signal` aborts. It costs nothing in between. */
  sampled<L extends string = never>(
    spec: MetricSpec<L>,
    signal: AbortSignal,
    sample: Sampler<L>,
  ): void {
    const samplers = this.#samplers.get(spec.name) ?? new Set();
    this.#samplers.set(spec.name, samplers);
    function collect(this: Gauge): void {
      this.reset();
      for (const sampler of samplers) sampler(this);
    }
    this.#once(spec, (registers) => new Gauge<string>({ ...spec, registers, collect }));
    samplers.add(sample);
    onAbort(signal, () => samplers.delete(sample));
  }

  #once<M>({ name }: MetricSpec<string>, create: (registers: Registry[]) => M): M {
    return (this.#registry.getSingleMetric(name) as M | undefined) ?? create([this.#registry]);
  }
}
