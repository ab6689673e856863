import type { Model } from '@kcm/core';
import { recent, type History } from './history.js';
import type { Verdict } from '../status.js';

type Spec = Model<'V2HorizontalPodAutoscalerSpec'>;
type Rules = Model<'V2HPAScalingRules'>;

const MESSAGES = {
  ReadyForNewScale: 'recommended size matches current size',
  ScaleUpStabilized:
    'recent recommendations were lower than current one, applying the lowest recent recommendation',
  ScaleDownStabilized:
    'recent recommendations were higher than current one, applying the highest recent recommendation',
  DesiredWithinRange: 'the desired count is within the acceptable range',
  TooManyReplicas: 'the desired replica count is more than the maximum replica count',
  TooFewReplicas: 'the desired replica count is less than the minimum replica count',
  ScaleUpLimit: 'the desired replica count is increasing faster than the maximum scale rate',
  ScaleDownLimit: 'the desired replica count is decreasing faster than the maximum scale rate',
};

interface Step {
  readonly replicas: number;
  readonly reason: keyof typeof MESSAGES;
}

export interface Situation {
  readonly spec: Spec;
  /** Between the minimum and the maximum. */
  readonly current: number;
  /** What the metrics ask for. */
  readonly recommended: number;
  readonly history: History;
  /** On the monotonic clock. */
  readonly now: number;
  /** The window for scaling down, where the autoscaler names none. */
  readonly downscaleStabilizationMs: number;
}

export interface Restrained {
  readonly replicas: number;
  readonly stabilization: Verdict;
  readonly limit: Verdict;
}

/** Holds a recommendation to the stabilization windows, the rate of change and the bounds. */
export function restrain(situation: Situation): Restrained {
  const stable = stabilized(situation);
  const { replicas, reason } = limited(situation, stable.replicas);
  const verdict = (type: Verdict['type'], holds: boolean, why: Step['reason']): Verdict => ({
    type,
    holds,
    reason: why,
    message: MESSAGES[why],
  });
  return {
    replicas,
    stabilization: verdict('AbleToScale', true, stable.reason),
    limit: verdict('ScalingLimited', replicas !== stable.replicas, reason),
  };
}

/** For how long recommendations and changes still matter. */
export function memorySpans(
  spec: Spec,
  downscaleStabilizationMs: number,
): { recommendationsMs: number; changesMs: number } {
  const { upMs, downMs } = windowsOf(spec, downscaleStabilizationMs);
  const { scaleUp, scaleDown } = spec.behavior ?? {};
  const policies = [...(scaleUp?.policies ?? []), ...(scaleDown?.policies ?? [])];
  return {
    recommendationsMs: Math.max(upMs, downMs),
    changesMs:
      1000 * policies.reduce((most, { periodSeconds }) => Math.max(most, periodSeconds), 0),
  };
}

function windowsOf({ behavior }: Spec, defaultDownMs: number): { upMs: number; downMs: number } {
  const downSeconds = behavior?.scaleDown?.stabilizationWindowSeconds;
  return {
    upMs: 1000 * (behavior?.scaleUp?.stabilizationWindowSeconds ?? 0),
    downMs: downSeconds === undefined ? defaultDownMs : 1000 * downSeconds,
  };
}

function stabilized(situation: Situation): Step {
  const { spec, current, recommended, history, now } = situation;
  const { upMs, downMs } = windowsOf(spec, situation.downscaleStabilizationMs);
  const past = [...(history.found ? [history.found] : []), ...history.recommendations];
  const highest = Math.max(recommended, ...recent(past, now, downMs));
  const lowest = Math.min(recommended, ...recent(past, now, upMs));
  // Without a behavior, an earlier peak is still climbed to after it has passed.
  const replicas = spec.behavior ? Math.min(highest, Math.max(lowest, current)) : highest;
  if (replicas === recommended) return { replicas, reason: 'ReadyForNewScale' };
  return { replicas, reason: replicas < recommended ? 'ScaleUpStabilized' : 'ScaleDownStabilized' };
}

function limited(situation: Situation, wanted: number): Step {
  const { spec, current } = situation;
  const { minReplicas = 1, maxReplicas, behavior } = spec;
  if (wanted > current) {
    const reach = behavior ? reachOf(situation, behavior.scaleUp, 1) : Math.max(2 * current, 4);
    if (reach < Math.min(wanted, maxReplicas)) return { replicas: reach, reason: 'ScaleUpLimit' };
    if (wanted > maxReplicas) return { replicas: maxReplicas, reason: 'TooManyReplicas' };
  } else {
    const reach = behavior ? reachOf(situation, behavior.scaleDown, -1) : 0;
    if (reach > Math.max(wanted, minReplicas)) return { replicas: reach, reason: 'ScaleDownLimit' };
    if (wanted < minReplicas) return { replicas: minReplicas, reason: 'TooFewReplicas' };
  }
  return { replicas: wanted, reason: 'DesiredWithinRange' };
}

/** The furthest size that the policies allow now. Each counts from the size at the start of its period. */
function reachOf(
  { current, history, now }: Situation,
  { policies = [], selectPolicy }: Rules = {},
  direction: 1 | -1,
): number {
  if (selectPolicy === 'Disabled') return current;
  const steps = policies.map(({ type, value, periodSeconds }) => {
    const changes = recent(history.changes, now, 1000 * periodSeconds);
    const start = changes.reduce((size, change) => size - change, current);
    const round = direction > 0 ? Math.ceil : Math.trunc;
    const size =
      type === 'Pods' ? start + direction * value : round(start * (1 + (direction * value) / 100));
    return direction * (size - current);
  });
  const select = selectPolicy === 'Min' ? Math.min : Math.max;
  // An object can hold more policies than a call can take arguments.
  const step = steps.reduce((a, b) => select(a, b), select());
  return current + direction * Math.max(0, step);
}
