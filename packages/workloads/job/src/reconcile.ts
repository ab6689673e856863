import {
  byController,
  conditionOf,
  counted,
  deepEqual,
  endOfJob,
  formatDuration,
  isTerminating,
  Jobs,
  Pods,
  messageOf,
  hasReason,
  updateStatusRebasing,
  type Job,
} from '@kcm/core';
import { BURST, ledgerOf } from './counting/ledger.js';
import { statusOf, type JobStatus, type Progress } from './counting/status.js';
import { tallyOf, type Tally } from './counting/tally.js';
import { deadlineOf, verdictOn, type Verdict } from './counting/verdict.js';
import type { Context } from './declarations.js';
import type { Action } from './metrics.js';
import { planFor } from './pods/plan.js';
import { podsOf } from './pods/reads.js';
import { hasFailed, isTracked, unfinishedByJob, type JobPod } from './pods/views.js';
import { createPods, deletePods, releasePods, type WritingContext } from './pods/writes.js';
import { externalManagerOf } from './spec.js';

/** While pods are running, what they do is gathered for this long from the start of each round of writes. */
const GATHER_MS = 500;
/** A Job with more is costly to look at, and gathers after every reconcile. */
const MANY_PODS = 50;

export async function reconcile(job: Job, context: Context): Promise<void> {
  const { clock, defer, explain, state } = context;
  const excuse = reasonToLeave(job, context);
  if (excuse) {
    explain(excuse);
    if (endOfJob(job)?.type === 'Failed') reportFailures(job, context);
    return;
  }
  if (defer(gatheringMs(job, context))) {
    explain('It has just been reconciled, and gathers further changes to its pods for a moment.');
    return;
  }
  const startedAt = clock.monotonic();
  const refusals: unknown[] = [];
  let action: Action = 'reconciling';
  try {
    action = await advance(job, { ...context, refusals });
  } catch (error) {
    refusals.push(error);
  }
  state.metrics.synced(
    job,
    action,
    refusals.length > 0 ? 'error' : 'success',
    clock.monotonic() - startedAt,
  );
  if (refusals.length > 0) throw refusals[0];
}

function reasonToLeave(job: Job, { options, events }: Context): string | undefined {
  const manager = externalManagerOf(job, options);
  if (manager) return `It is managed by ${manager}.`;
  const end = endOfJob(job);
  if (end?.type === 'Failed' && end.message) return `It has ended as Failed: ${end.message}.`;
  if (end) return `It has ended as ${end.type}.`;
  if (['Indexed', 'NonIndexed'].includes(job.spec?.completionMode ?? 'NonIndexed'))
    return undefined;
  events.warning(
    Jobs,
    job,
    'UnknownCompletionMode',
    'Skipped Job sync because completion mode is unknown',
  );
  return 'Its completion mode is unknown.';
}

function reportFailures(job: Job, { caches, reportWait }: Context): void {
  reportWait(Pods, () =>
    caches.pods.by(byController, job.metadata.uid).filter((pod) => hasFailed(pod, job)),
  );
}

function gatheringMs({ metadata }: Job, { caches, clock, memory: { lastRound } }: Context): number {
  const isBusy = caches.pods.count(unfinishedByJob, metadata.uid) > 0;
  if (!isBusy || !lastRound || lastRound.generation !== metadata.generation) return 0;
  return Math.max(0, lastRound.at + GATHER_MS - clock.monotonic());
}

/** Takes every step that the stored status and the pods allow. Their changes wake the Job for the next. */
async function advance(job: Job, context: WritingContext): Promise<Action> {
  const { clock, memory, now, state } = context;
  const startedAt = clock.monotonic();
  const { pods, undecided } = await podsOf(job, context);
  const tally = tallyOf(job, pods);
  const verdict = verdictOn(job, tally, now);
  const ledger = ledgerOf(job, tally, verdict);
  explainTally(job, tally, verdict, context);

  const scaled = verdict ? {} : await scale(job, tally, undecided, context);
  const status = statusOf(job, { tally, ledger, verdict, ...scaled, now });
  const isNews = !deepEqual(status, job.status);
  if (isNews) {
    await storeStatus(job, status, context);
    announce(job, status, context);
    state.metrics.stored(
      job,
      status,
      ledger.releasable.filter(({ metadata }) => !tally.recorded.has(metadata.uid)),
    );
  }
  // Only now is it safe to lose the pods that the counts and the verdict rest on.
  await releasePods(job, ledger.releasable, context);
  // Deleted while it is still tracked, a pod that a success has made needless would look like a failure.
  const released = new Set(ledger.releasable);
  const mayStop = (pod: JobPod): boolean => released.has(pod) || !isTracked(pod);
  const stopping = verdict ? tally.active.filter(mayStop).slice(0, BURST) : [];
  await deletePods(job, stopping, { areSurplus: false }, context);

  // Gathering after a mere refusal would take the place of the growing wait before the next try.
  const hasWritten = stopping.length + ledger.releasable.length > 0;
  if (isNews || (context.refusals.length === 0 && (hasWritten || pods.length > MANY_PODS))) {
    memory.lastRound = { at: startedAt, generation: job.metadata.generation };
  }
  if (scaled.deleted || stopping.length > 0) return 'pods_deleted';
  return scaled.created === undefined ? 'tracking' : 'pods_created';
}

async function scale(
  job: Job,
  tally: Tally,
  undecided: readonly JobPod[],
  context: WritingContext,
): Promise<Pick<Progress, 'created' | 'deleted'>> {
  const { clock, explain, memory, now, requeueAfter } = context;
  const deadline = deadlineOf(job, now);
  const plan = isTerminating(job)
    ? { waits: ['It is being deleted, so no pods are made or removed.'] }
    : planFor(job, tally, { streak: memory.streak, undecided, now });
  plan.waits?.forEach(explain);
  if (plan.retryAt !== undefined) reportFailures(job, context);
  if (deadline !== undefined) explain(`Its deadline is in ${formatDuration(deadline - now)}.`);
  for (const time of [deadline, plan.retryAt])
    if (time !== undefined) requeueAfter(time - clock.now());
  if (plan.delete)
    return { deleted: await deletePods(job, plan.delete, { areSurplus: true }, context) };
  return plan.create?.length ? { created: await createPods(job, plan.create, tally, context) } : {};
}

function explainTally(
  job: Job,
  tally: Tally,
  verdict: Verdict | undefined,
  { explain, reportWait }: Context,
): void {
  const { active, terminating, succeeded, failed, recorded } = tally;
  const goal = job.spec?.completions === undefined ? '' : ` of ${job.spec.completions}`;
  explain(
    `${succeeded}${goal} have succeeded, ${counted(failed, 'has', 'have')} failed and ${counted(active.length, 'is', 'are')} active.`,
  );
  reportWait();
  reportWait(Pods, () => [...active, ...terminating]);
  if (recorded.size > 0)
    explain(`${recorded.size} ended pods are counted once they have lost the tracking finalizer.`);
  if (!verdict) return;
  explain(
    `It ${verdict.type === 'FailureTarget' ? 'fails' : 'succeeds'}: ${verdict.message ?? ''}.`,
  );
  const left = [...active, ...terminating];
  if (left[0])
    explain(`It ends when ${left.length} pods have terminated, such as ${left[0].metadata.name}.`);
}

/** The status depends on the spec and the old status alone, so other changes to the Job do not hold it up. */
async function storeStatus(job: Job, status: JobStatus, { api, events }: Context): Promise<void> {
  try {
    await updateStatusRebasing(api, Jobs, job, {
      apply: (base) => ({ ...base, status }),
      holdsFor: (newer) =>
        newer.metadata.generation === job.metadata.generation &&
        deepEqual(newer.status, job.status),
    });
  } catch (error) {
    if (hasReason(error, 'Invalid') || hasReason(error, 'Forbidden')) {
      events.warning(Jobs, job, 'FailedUpdateStatus', `Error updating status: ${messageOf(error)}`);
    }
    throw error;
  }
}

function announce(job: Job, status: JobStatus, { events }: Context): void {
  const suspended = conditionOf({ status }, 'Suspended')?.status;
  if (suspended !== conditionOf(job, 'Suspended')?.status) {
    if (suspended === 'True') events.normal(Jobs, job, 'Suspended', 'Job suspended');
    else events.normal(Jobs, job, 'Resumed', 'Job resumed');
  }
  const end = endOfJob({ status });
  if (end?.type === 'Failed') events.warning(Jobs, job, end.reason ?? 'Failed', end.message ?? '');
  if (end?.type !== 'Complete') return;
  if ((status.succeeded ?? 0) > (job.spec?.completions ?? Infinity)) {
    events.warning(
      Jobs,
      job,
      'TooManySucceededPods',
      'Too many succeeded pods running after completion count reached',
    );
  }
  events.normal(Jobs, job, 'Completed', 'Job completed');
}
