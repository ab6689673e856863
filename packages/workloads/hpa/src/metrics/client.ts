import {
  ApiError,
  formatSelector,
  groupOf,
  isAddressable,
  messageOf,
  type Discovery,
  type LabelSelector,
  type Model,
  type Reader,
  type Term,
} from '@kcm/core';
import { sum } from '../replicas/amounts.js';
import { resourceFor, type Reference } from '../target/kinds.js';
import { itemsIn, podValuesIn, usageIn, valueOf, type Item } from './answers.js';
import type { PodReadings } from '../replicas/pods.js';

export const RESOURCE_GROUP = 'metrics.k8s.io';
export const CUSTOM_GROUP = 'custom.metrics.k8s.io';
export const EXTERNAL_GROUP = 'external.metrics.k8s.io';

const CUSTOM_VERSIONS = ['v1beta2', 'v1beta1'];
const TIMEOUT_MS = 30_000;
/** How client-go words the aggregator's refusals, which are plain text. Conditions quote them. */
const REFUSALS = new Map([
  [404, 'the server could not find the requested resource'],
  [503, 'the server is currently unable to handle the request'],
]);

type Metric = Model<'V2MetricIdentifier'>;

/** Where readings come from. Each method rejects if there are none. */
export interface MetricsSource {
  usage(resource: string, container?: string): Promise<PodReadings>;
  ofPods(metric: Metric): Promise<PodReadings>;
  ofObject(metric: Metric, object: Reference): Promise<bigint>;
  /** The sum of the series that match. */
  external(metric: Metric): Promise<bigint>;
}

/** The three metrics APIs, for one evaluation of one autoscaler. */
export class MetricsClient implements MetricsSource {
  /** CPU and memory come in the same answer. */
  #usage?: Promise<Item[]>;

  constructor(
    private readonly reader: Reader,
    private readonly discovery: Term['discovery'],
    private readonly namespace: string,
    private readonly podSelector: LabelSelector,
  ) {}

  async usage(resource: string, container?: string): Promise<PodReadings> {
    this.#usage ??= fromApi('resource', () =>
      this.#list([RESOURCE_GROUP, 'v1beta1'], ['pods'], { labelSelector: this.podSelector }),
    );
    return usageIn(await this.#usage, resource, container);
  }

  async ofPods({ name, selector }: Metric): Promise<PodReadings> {
    const selectors = { labelSelector: this.podSelector, metricLabelSelector: selector };
    return podValuesIn(await fromApi('custom', () => this.#custom(['pods', '*', name], selectors)));
  }

  async ofObject({ name, selector }: Metric, object: Reference): Promise<bigint> {
    const items = await fromApi('custom', async () => {
      const path = [...(await this.#pathTo(object)), name];
      const found = await this.#custom(path, { metricLabelSelector: selector });
      if (found.length === 1) return found;
      throw new Error(
        `the custom metrics API server returned ${found.length} results when we asked for exactly one`,
      );
    });
    return sum(items.map(valueOf));
  }

  async external({ name, selector }: Metric): Promise<bigint> {
    const items = await fromApi('external', () =>
      this.#list([EXTERNAL_GROUP, 'v1beta1'], [name.toLowerCase()], { labelSelector: selector }),
    );
    return sum(items.map(valueOf));
  }

  /** A Namespace is always the autoscaler's own, whatever the reference calls it. */
  async #pathTo(object: Reference): Promise<string[]> {
    const group = groupOf(object.apiVersion ?? '');
    if (object.kind === 'Namespace' && group === '') return ['metrics'];
    const { id } = await resourceFor(this.discovery, object);
    return [id, object.name];
  }

  async #custom(path: readonly string[], selectors: Selectors): Promise<Item[]> {
    const version = await this.discovery.find(customVersionIn);
    return this.#list([CUSTOM_GROUP, version], path, selectors);
  }

  async #list(
    [group, version]: readonly [string, string],
    path: readonly string[],
    selectors: Selectors,
  ): Promise<Item[]> {
    const segments = ['apis', group, version, 'namespaces', this.namespace, ...path];
    const query = Object.fromEntries(
      Object.entries(selectors).map(([name, selector]) => [name, formatSelector(selector ?? {})]),
    );
    try {
      const url = `/${segments.map(escaped).join('/')}`;
      return itemsIn(await this.reader.getPath(url, { query, timeoutMs: TIMEOUT_MS }));
    } catch (cause) {
      const wording = cause instanceof ApiError && !cause.reason && REFUSALS.get(cause.code);
      if (!wording) throw cause;
      const [resource = '', name] = path;
      throw new Error(`${wording} (get ${resource}.${group}${name ? ` ${name}` : ''})`, { cause });
    }
  }
}

type Selectors = Readonly<Record<string, LabelSelector | undefined>>;

async function fromApi(api: string, fetch: () => Promise<Item[]>): Promise<Item[]> {
  const items = await fetch().catch((cause: unknown) => {
    throw new Error(`unable to fetch metrics from ${api} metrics API: ${messageOf(cause)}`, {
      cause,
    });
  });
  if (items.length === 0) throw new Error(`no metrics returned from ${api} metrics API`);
  return items;
}

function customVersionIn({ served, failed }: Discovery): string {
  const usable = served.find(
    ({ group, version }) => group === CUSTOM_GROUP && CUSTOM_VERSIONS.includes(version),
  );
  if (usable) return usable.version;
  const isRegistered = [...served, ...failed].some(({ group }) => group === CUSTOM_GROUP);
  throw new Error(
    isRegistered
      ? 'no known available metric versions found'
      : `no custom metrics API (${CUSTOM_GROUP}) registered`,
  );
}

function escaped(segment: string): string {
  if (!isAddressable(segment)) throw new Error(`${JSON.stringify(segment)} cannot be a name`);
  return encodeURIComponent(segment);
}
