import { formatDuration, isReady, type Job } from '@kcm/core';
import { readySince } from '@kcm/pod-control';
import { BURST } from '../counting/ledger.js';
import type { Tally } from '../counting/tally.js';
import { awaitsTermination, hasLimitPerIndex, isIndexed } from '../spec.js';
import { failuresBefore, indexRetryAt, type FailureStreak } from './back-off.js';
import { indexOf, isTracked, restartsOf, type JobPod } from './views.js';

const MOST_WAITS_NAMED = 5;

/** What a Job that has no verdict yet does about its pods. It never both deletes and creates. */
export interface Plan {
  readonly delete?: readonly JobPod[];
  /** The index of each new pod, if the Job has indexes. */
  readonly create?: readonly (number | undefined)[];
  readonly retryAt?: number;
  /** Why it does no more. */
  readonly waits?: readonly string[];
}

export interface Circumstances {
  readonly streak: Pick<FailureStreak, 'length' | 'retryAt'>;
  /** Pods that it could not adopt yet, which keep their places. */
  readonly undecided?: readonly JobPod[];
  readonly now: number;
}

export function planFor(
  job: Job,
  tally: Tally,
  { streak, undecided = [], now }: Circumstances,
): Plan {
  const wanted = wantedActive(job, tally);
  const surplus = surplusOf(job, tally, wanted);
  if (surplus.length > 0) return { delete: surplus.slice(0, BURST) };
  if (job.spec?.suspend) return { waits: ['It is suspended, so it runs no pods.'] };

  const leaving = awaitsTermination(job) ? tally.terminating : [];
  const waits =
    tally.active.length < wanted
      ? leaving
          .slice(0, MOST_WAITS_NAMED)
          .map(
            ({ metadata }) => `The pod ${metadata.name} is replaced only once it has terminated.`,
          )
      : [];
  const occupants = [...tally.active, ...leaving, ...undecided];
  const missing = wanted - occupants.length;
  if (missing <= 0) return { waits };
  if (!hasLimitPerIndex(job) && streak.retryAt > now) {
    const wait = describeBackOff('It', streak.length, streak.retryAt - now);
    return { retryAt: streak.retryAt, waits: [...waits, wait] };
  }
  if (!isIndexed(job)) return { create: Array.from({ length: Math.min(missing, BURST) }), waits };
  const plan = planIndexes(job, tally, { missing, occupants, now });
  return { ...plan, waits: [...waits, ...(plan.waits ?? [])] };
}

function wantedActive({ spec }: Job, { succeeded, active }: Tally): number {
  const { suspend, completions, parallelism = 1 } = spec ?? {};
  if (suspend) return 0;
  if (completions === undefined) return succeeded > 0 ? active.length : parallelism;
  return Math.max(0, Math.min(parallelism, completions - succeeded));
}

/** An index in back-off keeps its place among the parallel ones, or a Job that always fails would race through all. */
function planIndexes(
  job: Job,
  { completedIndexes, failedIndexes, lastAttempts }: Tally,
  { missing, occupants, now }: { missing: number; occupants: readonly JobPod[]; now: number },
): Plan {
  const next = completedIndexes
    .union(failedIndexes)
    .with(occupants.flatMap((pod) => indexOf(pod, job) ?? []))
    .firstMissing(Math.min(missing, BURST + lastAttempts.size), job.spec?.completions ?? 0);
  const create: number[] = [];
  const waits: string[] = [];
  let retryAt: number | undefined;
  for (const index of next) {
    const last = lastAttempts.get(index);
    const dueAt = last ? indexRetryAt(last) : now;
    if (!last || dueAt <= now) {
      create.push(index);
      continue;
    }
    retryAt = Math.min(retryAt ?? dueAt, dueAt);
    if (waits.length < MOST_WAITS_NAMED) {
      waits.push(describeBackOff(`Index ${index}`, failuresBefore(last) + 1, dueAt - now));
    }
  }
  return { create: create.slice(0, BURST), retryAt, waits };
}

function describeBackOff(subject: string, failures: number, leftMs: number): string {
  const cause = failures === 1 ? 'a failure' : `${failures} failures in a row`;
  return `${subject} is backing off after ${cause}, and gets its next pod in ${formatDuration(Math.ceil(leftMs / 1000) * 1000)}.`;
}

/** Pods without an index of their own go whatever the count. Then those that have done least. */
function surplusOf(job: Job, { active, completedIndexes }: Tally, wanted: number): JobPod[] {
  const indexes = isIndexed(job) ? active.map((pod) => indexOf(pod, job)) : [];
  const areDistinct = !indexes.includes(undefined) && new Set(indexes).size === indexes.length;
  if (areDistinct && active.length <= wanted) return [];

  const taken = new Set<number | undefined>([undefined]);
  const surplus: JobPod[] = [];
  const useful: JobPod[] = [];
  const redundant: JobPod[] = [];
  for (const pod of mostAdvancedFirst(active)) {
    const index = indexOf(pod, job);
    if (isIndexed(job) && taken.has(index)) surplus.push(pod);
    else (index !== undefined && completedIndexes.has(index) ? redundant : useful).push(pod);
    taken.add(index);
  }
  return [...surplus, ...[...useful, ...redundant].slice(wanted).reverse()];
}

function mostAdvancedFirst(pods: readonly JobPod[]): JobPod[] {
  // The first number that differs decides.
  const progressOf = (pod: JobPod): number[] => [
    // One without the finalizer was surplus before. Its delete may yet land, and it is no longer counted.
    isTracked(pod) ? 1 : 0,
    pod.spec?.nodeName ? 1 : 0,
    ['Unknown', 'Running'].indexOf(pod.status?.phase ?? ''),
    isReady(pod) ? 1 : 0,
    -(readySince(pod) ?? Number.MAX_SAFE_INTEGER),
    -restartsOf(pod),
    -Date.parse(pod.metadata.creationTimestamp ?? ''),
  ];
  return pods
    .map((pod) => ({ pod, progress: progressOf(pod) }))
    .sort((a, b) => b.progress.map((value, i) => value - (a.progress[i] ?? 0)).find(Boolean) ?? 0)
    .map(({ pod }) => pod);
}
