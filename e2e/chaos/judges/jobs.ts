// A finished pod is counted once, and a scheduled time runs once.
import type { Judge } from '../promises.js';
import {
  hasEnded,
  holding,
  is,
  isActive,
  isLive,
  isTracked,
  ownerKindOf,
  ownerUidOf,
  type Stored,
} from '../world.js';

type Job = Stored<'Job'>;
const OUTCOMES = ['succeeded', 'failed'] as const;

export function recordedIn(job: Job | undefined): string[] {
  return OUTCOMES.flatMap((outcome) => job?.status?.uncountedTerminatedPods?.[outcome] ?? []);
}

/** Names the CronJob and the time that a Job runs for. */
export function runOf(job: Job): string | undefined {
  const time = job.metadata.annotations?.['batch.kubernetes.io/cronjob-scheduled-timestamp'];
  return time && `${ownerUidOf(job)} ${Date.parse(time)}`;
}

export const secondRun: Judge = (change, _, history) => {
  if (!is('Job', change) || change.before) return;
  if (history.runs.has(runOf(change.object) ?? '')) return 'is the second Job for its time';
};

export const extraJobPod: Judge = (change, world) => {
  if (!is('Pod', change) || change.before || ownerKindOf(change.object) !== 'Job') return;
  const job = world.get<'Job'>(ownerUidOf(change.object));
  if (!job) return;
  const pods = world.ownedBy(job.metadata.uid, 'Pod');
  const active = pods.filter(isActive).length;
  if (active > (job.spec?.parallelism ?? 1)) return `makes ${active} pods run at once`;
  // One that was deleted as surplus ends without being counted.
  const useful = pods.filter((pod) => isActive(pod) || (hasSucceeded(pod) && isLive(pod)));
  const index = indexOf(change.object);
  if (index !== undefined && useful.filter((pod) => indexOf(pod) === index).length > 1) {
    return `is a second pod for the index ${index}`;
  }
  if (useful.length > (job.spec?.completions ?? Infinity)) return 'is beyond the completions';
};

/** Each counter, with the pods that wait to enter it, rises by just the pods that are recorded for the first time. */
export const miscount: Judge = (change, world, history) => {
  if (!is('Job', change) || !change.after) return;
  const { before, after } = change;
  for (const outcome of OUTCOMES) {
    if (outcome === 'succeeded' && after.spec?.completionMode === 'Indexed') continue;
    const waiting = (job?: Job) => job?.status?.uncountedTerminatedPods?.[outcome] ?? [];
    const total = (job?: Job) => (job?.status?.[outcome] ?? 0) + waiting(job).length;
    const fresh = waiting(after).filter((uid) => !history.recorded.has(uid));
    const rise = total(after) - total(before);
    if (rise !== fresh.length) return `counts ${rise} more as ${outcome}, for ${fresh.length} pods`;
    const pods = fresh.flatMap((uid) => world.get<'Pod'>(uid) ?? []);
    const hasFailed = (pod: Stored<'Pod'>) => !isLive(pod) || pod.status?.phase === 'Failed';
    const isRight = outcome === 'succeeded' ? hasSucceeded : hasFailed;
    const wrong = pods.find((pod) => !isRight(pod));
    if (wrong && !isOver(after)) return `counts ${wrong.metadata.name} as ${outcome}`;
  }
  const indexes = completedIn(after);
  if (indexes.length > 0 && indexes.length !== after.status?.succeeded) {
    return `counts ${after.status?.succeeded} successes for ${indexes.length} indexes`;
  }
  const lost = completedIn(before).find((index) => !indexes.includes(index));
  if (lost !== undefined) return `forgets that the index ${lost} has succeeded`;
};

export const uncountedRelease: Judge = (change, world, history) => {
  if (!is('Pod', change) || !isTracked(change.before) || isTracked(change.after)) return;
  const pod = change.object;
  const job = world.get<'Job'>(ownerUidOf(pod));
  if (!job || isOver(job) || !hasEnded(pod) || history.recorded.has(pod.metadata.uid)) return;
  if (hasSucceeded(pod) && completedIn(job).includes(indexOf(pod) ?? -1)) return;
  return 'has ended, and loses the tracking finalizer uncounted';
};

/** From then on its pods are let go, whatever they have done. */
function isOver(job: Job): boolean {
  return !isLive(job) || !!(holding(job, 'FailureTarget') ?? holding(job, 'SuccessCriteriaMet'));
}

function hasSucceeded({ status }: Stored<'Pod'>): boolean {
  return status?.phase === 'Succeeded';
}

function indexOf({ metadata }: Stored<'Pod'>): number | undefined {
  const text = metadata.annotations?.['batch.kubernetes.io/job-completion-index'];
  return text === undefined ? undefined : Number(text);
}

/** Reads a list such as `0,2-4`. */
function completedIn(job: Job | undefined): number[] {
  return (job?.status?.completedIndexes?.split(',') ?? []).filter(Boolean).flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}
