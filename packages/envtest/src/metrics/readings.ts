import {
  deepEqual,
  keyOf,
  matchesSelector,
  type Labels,
  type LabelSelector,
  type ObjectName,
} from '@kcm/core';

/** One reading of a pod in metrics.k8s.io. */
export interface PodUsage {
  /** By container name, such as `{ app: { cpu: '250m' } }`. The text is served as it is. */
  readonly containers: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** In RFC 3339. Default: the time of the request. */
  readonly timestamp?: string;
  /** Default: the server's `window`. */
  readonly window?: string;
}

/** One series of external.metrics.k8s.io. */
export interface ExternalSeries {
  readonly namespace: string;
  readonly metric: string;
  /** What a metric selector matches. Series that differ here are served side by side. */
  readonly labels?: Labels;
}

/** One series of custom.metrics.k8s.io. */
export interface CustomSeries extends ExternalSeries {
  /** Such as `services`, `ingresses.networking.k8s.io` or `namespaces`. Default: `pods`. */
  readonly resource?: string;
  readonly name: string;
}

export interface Sample {
  readonly labels: Labels;
  readonly value: string;
}

/** The readings that a test has set. They come before any annotation. */
export class Readings {
  readonly #usage = new Map<string, readonly PodUsage[]>();
  readonly #samples = new Map<string, Sample[]>();

  setUsage(pod: ObjectName, usage: readonly PodUsage[] | undefined): void {
    if (usage) this.#usage.set(keyOf(pod), usage);
    else this.#usage.delete(keyOf(pod));
  }

  usage(pod: ObjectName): readonly PodUsage[] | undefined {
    return this.#usage.get(keyOf(pod));
  }

  setSample(series: ExternalSeries | CustomSeries, value: string | undefined): void {
    const { labels = {} } = series;
    const key = familyOf(series);
    const samples = (this.#samples.get(key) ?? []).filter((one) => !deepEqual(one.labels, labels));
    if (value !== undefined) samples.push({ labels, value });
    if (samples.length > 0) this.#samples.set(key, samples);
    else this.#samples.delete(key);
  }

  /** `undefined` if nothing at all is set for this metric. */
  samples(series: ExternalSeries | CustomSeries, selector: LabelSelector): Sample[] | undefined {
    const samples = this.#samples.get(familyOf(series));
    return samples?.filter(({ labels }) => matchesSelector(selector, labels));
  }
}

function familyOf(series: ExternalSeries | CustomSeries): string {
  const subject = 'name' in series ? [series.resource ?? 'pods', series.name] : [];
  return JSON.stringify([series.namespace, series.metric, ...subject]);
}
