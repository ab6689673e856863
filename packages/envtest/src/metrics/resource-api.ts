import { byNode, matchesSelector, own, Quantity, type ObjectOf } from '@kcm/core';
import { isRunning, loadSharer, type LoadedPod, type watches } from './load.js';
import { podsIn, Refusal, selectorIn, unknownPath, type Question } from './question.js';
import type { PodUsage } from './readings.js';

const IDLE = { cpu: '1m', memory: '16Mi' };
const NOTHING = { cpu: '0', memory: '0' };

type UsageOf = (pod: LoadedPod) => readonly PodUsage[];

/** Answers for metrics.k8s.io. */
export function answerResourceApi(question: Question): object {
  const { apiVersion, namespace, segments } = question;
  const [plural, name, ...rest] = segments;
  const isPods = plural === 'pods';
  if (rest.length > 0 || !(isPods || (plural === 'nodes' && !namespace))) throw unknownPath();
  const kind = isPods ? 'PodMetrics' : 'NodeMetrics';
  const items = (isPods ? podMetrics : nodeMetrics)(question, usageReader(question));
  if (name === undefined) return { apiVersion, kind: `${kind}List`, metadata: {}, items };
  const item = items.find(({ metadata }) => metadata.name === name);
  if (!item) throw new Refusal(404, `there are no metrics for ${plural} ${JSON.stringify(name)}`);
  return { apiVersion, kind, ...item };
}

interface Item {
  readonly metadata: { readonly name: string };
}

function podMetrics(question: Question, usageOf: UsageOf): Item[] {
  return podsIn(question).flatMap((pod) => {
    const { name, namespace, labels } = pod.metadata;
    return usageOf(pod).map(({ containers, timestamp, window }) => ({
      metadata: { name, namespace, labels },
      timestamp: timestamp ?? question.timestamp,
      window: window ?? question.window,
      containers: Object.entries(containers).map(([name, usage]) => ({ name, usage })),
    }));
  });
}

function nodeMetrics(question: Question, usageOf: UsageOf): Item[] {
  const { caches, timestamp, window } = question;
  const selector = selectorIn(question);
  const measure = ({ metadata: { name, labels } }: ObjectOf<typeof watches.nodes>) => {
    const containers = caches.pods
      .by(byNode, name)
      .flatMap((pod) => Object.values(usageOf(pod).at(-1)?.containers ?? {}));
    const total = (resource: string): string => {
      const amounts = containers.map((usage) => Quantity.parse(own(usage, resource) ?? 0).millis);
      return Quantity.fromMillis(amounts.reduce((a, b) => a + b, 0n)).toString();
    };
    const usage = { cpu: total('cpu'), memory: total('memory') };
    return { metadata: { name, labels }, timestamp, window, usage };
  };
  return caches.nodes
    .list()
    .filter(({ metadata }) => matchesSelector(selector, metadata.labels))
    .map(measure);
}

/** A load falls on the pod's first container, so that the pod's total is exactly that. */
function usageReader({ caches, readings }: Question): UsageOf {
  const shareOf = loadSharer(caches);
  return (pod) => {
    const set = readings.usage(pod.metadata);
    if (set || !isRunning(pod)) return set ?? [];
    const first = {
      cpu: shareOf(pod, 'cpu')?.toString() ?? IDLE.cpu,
      memory: shareOf(pod, 'memory')?.toString() ?? IDLE.memory,
    };
    const running = [...(pod.spec?.containers ?? []), ...(pod.spec?.initContainers ?? [])];
    const usage = running.map(({ name }, i) => [name, i === 0 ? first : NOTHING] as const);
    return [{ containers: Object.fromEntries(usage) }];
  };
}
