import { messageOf, type Model } from '@kcm/core';
import { millisOf } from '../replicas/amounts.js';
import type { MetricsSource } from './client.js';
import type { Settings } from '../options.js';
import type { WarmUp } from '../replicas/pods.js';
import {
  forPodAverage,
  forShare,
  forUtilization,
  forValue,
  type Measured,
  type Proposal,
  type Workload,
} from '../replicas/replicas.js';
import { dumpSelector } from './selector-dump.js';

export type MetricSpec = Model<'V2MetricSpec'>;
export type MetricStatus = Model<'V2MetricStatus'>;

export interface Inputs extends WarmUp, Pick<Settings, 'podLevelResources'> {
  readonly namespace: string;
  readonly workload: Workload;
  readonly source: MetricsSource;
}

/** A metric that could be read. */
export interface Advice {
  readonly replicas: number;
  /** Its name in conditions and events. */
  readonly label: string;
  readonly status: MetricStatus;
}

/** A metric that could not. */
export interface Failure {
  readonly reason: string;
  readonly message: string;
  /** The message, after the name of the metric. */
  readonly summary: string;
}

/** Reads one metric and works out what it asks for. It never rejects. */
export async function consult(spec: MetricSpec, inputs: Inputs): Promise<Advice | Failure> {
  const plan = planFor(spec, inputs);
  if (!plan) {
    const message = `unknown metric source type ${JSON.stringify(spec.type)}`;
    return { reason: 'InvalidMetricSourceType', message, summary: message };
  }
  try {
    const { replicas, current } = await plan.propose();
    return { replicas, label: plan.label, status: { type: spec.type, ...plan.status(current) } };
  } catch (error) {
    const message = messageOf(error);
    return {
      reason: `FailedGet${spec.type}Metric`,
      message,
      summary: `${plan.failing}: ${message}`,
    };
  }
}

/** How one kind of metric is read and spoken of. The wording is what Go's users search for. */
interface Plan {
  readonly label: string;
  readonly failing: string;
  readonly propose: () => Promise<Proposal>;
  readonly status: (current: Proposal['current']) => Omit<MetricStatus, 'type'>;
}

function planFor(spec: MetricSpec, inputs: Inputs): Plan | undefined {
  const { resource, containerResource, pods, object, external } = spec;
  if (resource) return resourcePlan(resource, inputs);
  if (containerResource) return resourcePlan(containerResource, inputs);
  if (pods) return podsPlan(pods, inputs);
  if (object) return objectPlan(object, inputs);
  return external && externalPlan(external, inputs);
}

function resourcePlan(
  { name, container, target }: Model<'V2ResourceMetricSource'> & { readonly container?: string },
  inputs: Inputs,
): Plan {
  const { workload, source, podLevelResources } = inputs;
  const { averageValue, averageUtilization } = target;
  const measure = async (): Promise<Measured> => ({
    readings: await within(`unable to get metrics for resource ${name}`, () =>
      source.usage(name, container),
    ),
    warmUp: name === 'cpu' ? inputs : undefined,
    binary: name === 'memory',
  });
  const propose = (): Promise<Proposal> => {
    if (averageValue !== undefined) {
      return within(`failed to get ${name} usage`, async () =>
        forPodAverage(workload, await measure(), millisOf(averageValue)),
      );
    }
    if (averageUtilization === undefined) {
      throw noTarget('resource', 'an average utilization target nor an average value (usage)');
    }
    const query = { resource: name, container, podLevelResources };
    return within(`failed to get ${name} utilization`, async () =>
      forUtilization(workload, await measure(), averageUtilization, query),
    );
  };
  const utilization = `${container ? 'container ' : ''}resource utilization (percentage of request)`;
  return {
    label: `${name} ${averageValue === undefined ? utilization : 'resource'}`,
    failing: `failed to get ${container ? `${container} container` : `${name} resource`} metric value`,
    propose,
    status: (current) =>
      container
        ? { containerResource: { name, container, current } }
        : { resource: { name, current } },
  };
}

function podsPlan({ metric, target }: Model<'V2PodsMetricSource'>, inputs: Inputs): Plan {
  return {
    label: `pods metric ${metric.name}`,
    failing: 'failed to get pods metric value',
    async propose() {
      const readings = await within(`unable to get metric ${metric.name}`, () =>
        inputs.source.ofPods(metric),
      );
      return forPodAverage(inputs.workload, { readings }, millisOf(target.averageValue ?? ''));
    },
    status: (current) => ({ pods: { metric, current } }),
  };
}

function objectPlan(spec: Model<'V2ObjectMetricSource'>, inputs: Inputs): Plan {
  const { metric, describedObject, target } = spec;
  const { kind, name } = describedObject;
  const isValue = target.type === 'Value';
  const amount = isValue ? target.value : target.type === 'AverageValue' && target.averageValue;
  return {
    label: isValue ? `${kind} metric ${metric.name}` : externalLabel(metric),
    failing: `failed to get object metric value${isValue ? '' : `: failed to get ${metric.name} object metric`}`,
    async propose() {
      if (!amount) throw noTarget('object', 'a value target nor an average value');
      const what = `unable to get metric ${metric.name}: ${kind} on ${inputs.namespace} ${name}`;
      const reading = await within(
        what,
        () => inputs.source.ofObject(metric, describedObject),
        '/',
      );
      return (isValue ? forValue : forShare)(inputs.workload, reading, millisOf(amount));
    },
    status: (current) => ({ object: { describedObject, metric, current } }),
  };
}

function externalPlan({ metric, target }: Model<'V2ExternalMetricSource'>, inputs: Inputs): Plan {
  const amount = target.averageValue ?? target.value;
  const again = target.averageValue
    ? `${metric.name} external metric`
    : `external metric ${metric.name}`;
  return {
    label: externalLabel(metric),
    failing: `failed to get ${metric.name} external metric value: failed to get ${again}`,
    async propose() {
      if (!amount) throw noTarget('external', 'a value target nor an average value');
      const what = `${inputs.namespace}/${metric.name}/${dumpSelector(metric.selector)}`;
      const reading = await within(`unable to get external metric ${what}`, () =>
        inputs.source.external(metric),
      );
      return (target.averageValue ? forShare : forValue)(
        inputs.workload,
        reading,
        millisOf(amount),
      );
    },
    status: (current) => ({ external: { metric, current } }),
  };
}

function externalLabel({ name, selector }: Model<'V2MetricIdentifier'>): string {
  return `external metric ${name}(${dumpSelector(selector)})`;
}

function noTarget(source: string, choices: string): Error {
  return new Error(`invalid ${source} metric source: neither ${choices} target was set`);
}

/** Puts `context` before the message of a failure. */
async function within<T>(context: string, work: () => Promise<T>, joint = ': '): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw new Error(context + joint + messageOf(cause), { cause });
  }
}
