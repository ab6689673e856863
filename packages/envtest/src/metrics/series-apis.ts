import { preferredResources, type Quantity } from '@kcm/core';
import { isRunning, LOAD_FIELD, loadOn, loadSharer, type Annotated } from './load.js';
import { podsIn, Refusal, selectorIn, unknownPath, type Question } from './question.js';
import type { CustomSeries, Sample } from './readings.js';

const DISCOVERY_AGE_MS = 5000;

/** Answers for custom.metrics.k8s.io, in either version. */
export async function answerCustomApi(question: Question): Promise<object> {
  const { apiVersion, namespace, segments } = question;
  const isOfNamespace = segments.length === 2 && segments[0] === 'metrics';
  const [resource, name, metric, ...rest] = isOfNamespace
    ? ['namespaces', namespace, segments[1]]
    : segments;
  if (!namespace || !resource || !name || !metric || rest.length > 0) throw unknownPath();
  const series = { namespace, resource, name, metric };
  const items =
    resource === 'pods' && name === '*'
      ? podItems(question, series)
      : await objectItems(question, series);
  return { apiVersion, kind: 'MetricValueList', metadata: {}, items };
}

/** Answers for external.metrics.k8s.io. */
export function answerExternalApi(question: Question): object {
  const { apiVersion, namespace, segments, caches, readings, timestamp } = question;
  const [metric, ...rest] = segments;
  if (!namespace || !metric || rest.length > 0) throw unknownPath();
  const samples =
    readings.samples({ namespace, metric }, selectorIn(question)) ??
    unlabelled(loadOn(caches.namespaces.get({ name: namespace }), metric));
  const items = samples.map(({ labels, value }) => ({
    metricName: metric,
    metricLabels: labels,
    timestamp,
    value,
  }));
  return { apiVersion, kind: 'ExternalMetricValueList', metadata: {}, items };
}

function podItems(question: Question, wanted: CustomSeries): object[] {
  const selector = selectorIn(question, 'metricLabelSelector');
  const shareOf = loadSharer(question.caches);
  return podsIn(question).flatMap((pod) => {
    const series = { ...wanted, name: pod.metadata.name };
    const samples =
      question.readings.samples(series, selector) ??
      unlabelled(isRunning(pod) ? shareOf(pod, series.metric) : undefined);
    return samples.map((sample) => customItem(question, series, 'Pod', sample));
  });
}

async function objectItems(question: Question, series: CustomSeries): Promise<object[]> {
  const { readings, reader, discovery } = question;
  const resources = preferredResources(await discovery.get(DISCOVERY_AGE_MS));
  const resource = resources.find(({ id }) => id === series.resource);
  const annotated = async (): Promise<Annotated | undefined> =>
    resource && reader.get(resource.select(LOAD_FIELD), series);
  const samples =
    readings.samples(series, selectorIn(question, 'metricLabelSelector')) ??
    unlabelled(loadOn(await annotated(), series.metric));
  if (samples.length === 0) {
    const what = `${series.metric} for ${series.resource ?? ''} ${series.name}`;
    throw new Refusal(404, `the server could not find the metric ${what}`);
  }
  return samples.map((sample) => customItem(question, series, resource?.kind, sample));
}

function customItem(
  { apiVersion, timestamp }: Question,
  { namespace, name, metric }: CustomSeries,
  kind: string | undefined,
  { value }: Sample,
): object {
  const naming = apiVersion.endsWith('/v1beta1')
    ? { metricName: metric }
    : { metric: { name: metric } };
  return { describedObject: { kind, namespace, name }, ...naming, timestamp, value };
}

/** An annotation's load answers any metric selector. */
function unlabelled(load: Quantity | undefined): Sample[] {
  return load ? [{ labels: {}, value: load.toString() }] : [];
}
