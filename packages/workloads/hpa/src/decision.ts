import { conditionOf } from '@kcm/core';
import { memorySpans, restrain, type Restrained } from './behavior/behavior.js';
import { warn, type Context } from './context.js';
import { withRecommendation, type History } from './behavior/history.js';
import { consult, type Advice, type Failure, type MetricStatus } from './metrics/metric.js';
import { MetricsClient } from './metrics/client.js';
import type { Fault } from './monitor.js';
import { recommend } from './replicas/recommendation.js';
import { selectPods, type Selection } from './target/selection.js';
import type { Target } from './target/target.js';
import { toleranceOf } from './replicas/tolerance.js';

export interface Decision {
  /** Absent if no size could be worked out. */
  readonly desired?: { readonly replicas: number; readonly why: string };
  readonly metrics?: readonly MetricStatus[];
  readonly fault?: Fault;
}

/** Chooses the target's size. */
export async function decide(
  context: Context,
  target: Target,
  history: History,
): Promise<Decision> {
  const { minReplicas = 1, maxReplicas } = context.spec;
  const current = target.replicas;
  if (current === 0 && minReplicas > 0) {
    const message = 'scaling is disabled since the replica count of the target is zero';
    const reason = 'ScalingDisabled';
    context.verdicts.push({ type: 'ScalingActive', holds: false, reason, message });
    context.explain('The target has zero replicas, which turns autoscaling off until it has more.');
    return { desired: { replicas: 0, why: message } };
  }
  if (current > maxReplicas || current < minReplicas) {
    const [replicas, bound] =
      current > maxReplicas
        ? [maxReplicas, 'above Spec.MaxReplicas']
        : [minReplicas, 'below Spec.MinReplicas'];
    context.explain(`The target's size, ${current}, is outside ${minReplicas} to ${maxReplicas}.`);
    return { desired: { replicas, why: `Current number of replicas ${bound}` } };
  }
  const selection = await selectPods(context, target);
  if (!selection) return { fault: 'internal' };
  return weigh(context, await consultAll(context, target, selection), current, history);
}

async function consultAll(
  context: Context,
  { replicas, scale }: Target,
  { selector, pods }: Selection,
): Promise<(Advice | Failure)[]> {
  const { autoscaler, spec, options, api, discovery, clock, monitor, now } = context;
  const { namespace = '' } = autoscaler.metadata;
  const workload = {
    specReplicas: replicas,
    statusReplicas: scale.status?.replicas ?? 0,
    pods,
    tolerance: toleranceOf(autoscaler, options),
  };
  const source = new MetricsClient(api, discovery, namespace, selector);
  const startedAt = clock.monotonic();
  const results = await Promise.all(
    (spec.metrics ?? []).map(async (metric) => {
      const result = await consult(metric, { ...options, now, namespace, workload, source });
      const outcome =
        'replicas' in result
          ? ({ change: result.replicas - replicas, fault: 'none' } as const)
          : ({ change: 0, fault: 'internal' } as const);
      monitor.consulted({ ...outcome, durationMs: clock.monotonic() - startedAt }, metric.type);
      return result;
    }),
  );
  context.signal.throwIfAborted();
  return results;
}

function weigh(
  context: Context,
  results: readonly (Advice | Failure)[],
  current: number,
  history: History,
): Decision {
  const { leading, failures, statuses: metrics, verdict } = recommend(results, current);
  context.verdicts.push(verdict);
  for (const result of results) context.explain(sentenceFor(result));
  for (const { reason, message } of failures) warn(context, reason, message);
  if (!leading) {
    const count = `${failures.length} invalid out of ${results.length}`;
    const summary = `invalid metrics (${count}), first error is: ${failures[0]?.summary ?? ''}`;
    warn(context, 'FailedComputeMetricsReplicas', summary);
    context.explain(
      `It stays at ${current}: nothing is scaled down while a metric cannot be read.`,
    );
    return { metrics, fault: 'internal' };
  }
  const { replicas, stabilization, limit } = restrained(
    context,
    history,
    current,
    leading.replicas,
  );
  context.verdicts.push(stabilization, limit);
  if (stabilization.reason !== 'ReadyForNewScale') {
    context.explain(`A stabilization window applies: ${stabilization.message}.`);
  }
  if (limit.holds) context.explain(`It is held at ${replicas}, because ${limit.message}.`);
  const isUp = leading.replicas > current;
  const why = isUp
    ? `${leading.label} above target`
    : leading.replicas < current
      ? 'All metrics below target'
      : '';
  return { desired: { replicas, why }, metrics, fault: failures.length > 0 ? 'internal' : 'none' };
}

function restrained(
  { autoscaler, spec, options, clock, memory }: Context,
  history: History,
  current: number,
  recommended: number,
): Restrained {
  const { downscaleStabilizationMs } = options;
  const now = clock.monotonic();
  const situation = { spec, current, recommended, history, now, downscaleStabilizationMs };
  const { recommendationsMs } = memorySpans(spec, downscaleStabilizationMs);
  const entry = { at: now, replicas: recommended };
  memory.history = withRecommendation(history, entry, recommendationsMs);
  const cautious = restrain(situation);
  if (conditionOf(autoscaler, 'AbleToScale')?.reason !== 'ReadyForNewScale') return cautious;
  // An earlier leader had sat out the windows. Where starting them anew changes no size, the
  // conditions need not say so, and an idle workload at its minimum keeps its status.
  const settled = restrain({ ...situation, history: { ...history, found: undefined } });
  return settled.replicas === cautious.replicas ? settled : cautious;
}

function sentenceFor(result: Advice | Failure): string {
  if ('reason' in result) return `A metric cannot be read: ${result.summary}.`;
  const { resource, containerResource, pods, object, external } = result.status;
  const { averageUtilization, averageValue, value } =
    (resource ?? containerResource ?? pods ?? object ?? external)?.current ?? {};
  const reading =
    averageUtilization === undefined ? (averageValue ?? value) : `${averageUtilization}%`;
  return `The ${result.label} is ${reading ?? ''}, which calls for a size of ${result.replicas}.`;
}
