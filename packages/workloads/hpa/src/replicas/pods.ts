import { conditionOf, isTerminating, Pods, type ObjectOf } from '@kcm/core';
import type { Settings } from '../options.js';

export const ScaledPods = Pods.select(
  'metadata.labels',
  'spec.containers.name',
  'spec.containers.resources.requests',
  'spec.initContainers.name',
  'spec.initContainers.restartPolicy',
  'spec.initContainers.resources.requests',
  'spec.resources.requests',
  'spec.overhead',
  'status.phase',
  'status.startTime',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
  'status.conditions[type=Ready].type',
);

export type ScaledPod = ObjectOf<typeof ScaledPods>;

/** What one pod was measured at. */
export interface PodReading {
  readonly millis: bigint;
  /** For CPU: when the span that the reading covers began, in milliseconds since the epoch. */
  readonly since?: number;
}

export type PodReadings = ReadonlyMap<string, PodReading>;

export interface WarmUp extends Pick<
  Settings,
  'cpuInitializationPeriodMs' | 'initialReadinessDelayMs'
> {
  readonly now: number;
}

/** A workload's pods by what their readings are worth. */
export interface PodGroups {
  /** The readings to go by. Those of pods that the cache does not know are among them. */
  readonly counted: ReadonlyMap<string, bigint>;
  /** How many known pods are counted. */
  readonly readyCount: number;
  readonly starting: readonly string[];
  readonly unmeasured: readonly string[];
}

/** Whether a pod is on its way out, and so takes no part. */
export function isLeaving(pod: ScaledPod): boolean {
  return isTerminating(pod) || pod.status?.phase === 'Failed';
}

/** @param warmUp Given for CPU, of which a starting process uses more than its load explains. */
export function groupPods(
  pods: readonly ScaledPod[],
  readings: PodReadings,
  warmUp?: WarmUp,
): PodGroups {
  const counted = new Map([...readings].map(([name, { millis }]) => [name, millis]));
  const starting: string[] = [];
  const unmeasured: string[] = [];
  let readyCount = 0;
  for (const pod of pods) {
    const { name } = pod.metadata;
    const reading = readings.get(name);
    const isStarting =
      pod.status?.phase === 'Pending' || (warmUp && reading && isWarmingUp(pod, reading, warmUp));
    if (isLeaving(pod)) counted.delete(name);
    else if (isStarting) {
      counted.delete(name);
      starting.push(name);
    } else if (reading) readyCount++;
    else unmeasured.push(name);
  }
  return { counted, readyCount, starting, unmeasured };
}

function isWarmingUp(pod: ScaledPod, { since = Infinity }: PodReading, warmUp: WarmUp): boolean {
  const ready = conditionOf(pod, 'Ready');
  if (!ready || !pod.status?.startTime) return true;
  const startedAt = Date.parse(pod.status.startTime);
  const changedAt = ready.lastTransitionTime ? Date.parse(ready.lastTransitionTime) : -Infinity;
  const isUnready = ready.status === 'False';
  if (warmUp.now < startedAt + warmUp.cpuInitializationPeriodMs) {
    return isUnready || since < changedAt;
  }
  // An old pod that turned unready is probably overloaded, and must count.
  return isUnready && changedAt < startedAt + warmUp.initialReadinessDelayMs;
}
