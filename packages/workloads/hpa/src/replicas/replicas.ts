import { isReady, type Model } from '@kcm/core';
import { shown, shownPercent, sum, wholeReplicas } from './amounts.js';
import {
  groupPods,
  type PodGroups,
  type PodReadings,
  type ScaledPod,
  type WarmUp,
} from './pods.js';
import { requestOf, type RequestQuery } from './requests.js';
import { tolerates, type Tolerance } from './tolerance.js';

const NO_PODS = 'no pods returned by selector while calculating replica count';

/** What is being scaled, as it is now. */
export interface Workload {
  readonly specReplicas: number;
  /** In a rollout, surge pods make it the larger. */
  readonly statusReplicas: number;
  /** Those that match its selector. */
  readonly pods: readonly ScaledPod[];
  readonly tolerance: Tolerance;
}

/** What one metric asks for, and the reading behind that. */
export interface Proposal {
  readonly replicas: number;
  readonly current: Model<'V2MetricValueStatus'>;
}

/** The readings of one per-pod metric. */
export interface Measured {
  readonly readings: PodReadings;
  readonly warmUp?: WarmUp;
  /** Whether amounts are shown in powers of 1024. */
  readonly binary?: boolean;
}

type Amounts = ReadonlyMap<string, bigint>;

/** For a target that is a percentage of the pods' requests. */
export function forUtilization(
  workload: Workload,
  measured: Measured,
  targetPercent: number,
  query: RequestQuery,
): Proposal {
  const groups = usableGroupsOf(workload, measured);
  const requests = new Map(workload.pods.map((pod) => [pod.metadata.name, requestOf(pod, query)]));
  const requested = (name: string): bigint => requests.get(name) ?? 0n;
  const usageIn = (amounts: Amounts): { percent: bigint; average: bigint } => {
    const known = [...amounts].filter(([name]) => requests.has(name));
    const used = sum(known.map(([, amount]) => amount));
    const whole = sum(known.map(([name]) => requested(name)));
    if (whole === 0n) throw new Error('no metrics returned matched known pods');
    return { percent: (used * 100n) / whole, average: used / BigInt(known.length) };
  };
  const { percent, average } = usageIn(groups.counted);
  return {
    replicas: replicasFor(workload, groups, {
      ratioOf: (amounts) => Number(usageIn(amounts).percent) / targetPercent,
      busy: (name) => (requested(name) * BigInt(Math.max(100, targetPercent))) / 100n,
    }),
    current: { averageUtilization: shownPercent(percent), averageValue: shown(average, measured) },
  };
}

/** For a target that is the average of the pods' own readings. */
export function forPodAverage(workload: Workload, measured: Measured, target: bigint): Proposal {
  const groups = usableGroupsOf(workload, measured);
  const averageOf = (amounts: Amounts): bigint => sum(amounts.values()) / BigInt(amounts.size);
  return {
    replicas: replicasFor(workload, groups, {
      ratioOf: (amounts) => Number(averageOf(amounts)) / Number(target),
      busy: () => target,
    }),
    current: { averageValue: shown(averageOf(groups.counted), measured) },
  };
}

/** For one reading that is to be brought to a value, and falls as ready pods are added. */
export function forValue(workload: Workload, reading: bigint, target: bigint): Proposal {
  const { specReplicas, pods, tolerance } = workload;
  const ratio = Number(reading) / Number(target);
  const current = { value: shown(reading) };
  if (specReplicas === 0) return { replicas: wholeReplicas(ratio), current };
  if (tolerates(tolerance, ratio)) return { replicas: specReplicas, current };
  if (pods.length === 0) throw new Error(`unable to calculate ready pods: ${NO_PODS}`);
  const ready = pods.filter((pod) => pod.status?.phase === 'Running' && isReady(pod));
  // With none ready the product is zero, which would shrink a workload that its load has knocked out.
  const isSwamped = ready.length === 0 && ratio > 1;
  const needed = isSwamped ? Math.max(specReplicas, ratio) : ratio * ready.length;
  return { replicas: wholeReplicas(needed), current };
}

/** For one reading of which each replica is to carry a share. */
export function forShare(workload: Workload, reading: bigint, target: bigint): Proposal {
  const { statusReplicas, tolerance } = workload;
  const isSettled = tolerates(tolerance, Number(reading) / (Number(target) * statusReplicas));
  const share = BigInt(Math.ceil(Number(reading) / Math.max(1, statusReplicas)));
  return {
    replicas: isSettled ? statusReplicas : wholeReplicas(Number(reading) / Number(target)),
    current: { averageValue: shown(share) },
  };
}

function usableGroupsOf({ pods }: Workload, { readings, warmUp }: Measured): PodGroups {
  if (pods.length === 0) throw new Error(NO_PODS);
  const groups = groupPods(pods, readings, warmUp);
  if (groups.counted.size > 0) return groups;
  throw new Error('did not receive metrics for targeted pods (pods might be unready)');
}

interface Yardstick {
  /** The readings against the target: above 1, more replicas are needed. */
  readonly ratioOf: (amounts: Amounts) => number;
  /** The most that a pod without a reading is supposed to be using. */
  readonly busy: (pod: string) => bigint;
}

/**
 * Pods in doubt are assumed to speak against the change: idle when the others ask for more, and
 * busy when they ask for fewer. What is left of the change after that is safe to make.
 */
function replicasFor(
  { specReplicas, tolerance }: Workload,
  { counted, readyCount, starting, unmeasured }: PodGroups,
  { ratioOf, busy }: Yardstick,
): number {
  const measuredRatio = ratioOf(counted);
  const direction = Math.sign(measuredRatio - 1);
  const inDoubt = direction > 0 ? [...unmeasured, ...starting] : unmeasured;
  if (inDoubt.length === 0) {
    const isSettled = tolerates(tolerance, measuredRatio);
    return isSettled ? specReplicas : wholeReplicas(measuredRatio * readyCount);
  }
  if (direction === 0) return specReplicas;
  const assumed = new Map(counted);
  for (const name of inDoubt) assumed.set(name, direction > 0 ? 0n : busy(name));
  const ratio = ratioOf(assumed);
  const replicas = wholeReplicas(ratio * assumed.size);
  const holds = [ratio - 1, replicas - specReplicas].every((step) => Math.sign(step) === direction);
  return holds && !tolerates(tolerance, ratio) ? replicas : specReplicas;
}
