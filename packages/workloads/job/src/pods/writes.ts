import {
  inParallel,
  isAbsent,
  Jobs,
  messageOf,
  Pods,
  hasReason,
  removeFinalizer,
  replaceList,
  slowStart,
  type Api,
  type Job,
} from '@kcm/core';
import { isOvertaken } from '@kcm/pod-control';
import type { Tally } from '../counting/tally.js';
import type { Context } from '../declarations.js';
import { podFor } from './draft.js';
import { isTracked, JobPods, TRACKING, type JobPod } from './views.js';

const FIRST_BATCH = 4;

/** A refused write must not keep pods from being counted, so it fails the reconcile only at its end. */
export type WritingContext = Context & { readonly refusals: unknown[] };

/** Resolves to the pods that its creates resolved to. */
export async function createPods(
  job: Job,
  indexes: readonly (number | undefined)[],
  tally: Tally,
  { api, caches, events, explain, refusals, state }: WritingContext,
): Promise<JobPod[]> {
  const pending = [...indexes].reverse();
  const created: JobPod[] = [];
  try {
    await slowStart(indexes.length, async () => {
      // A burst takes 25 s at the default rate limit, in which the Job may be suspended or deleted.
      if (isOvertaken(job, caches.primary.get(job.metadata))) return;
      const index = pending.pop();
      const draft = podFor(
        job,
        index,
        index === undefined ? undefined : tally.lastAttempts.get(index),
      );
      const slot = index?.toString();
      const pod = await api
        .create(Pods, draft, { answer: JobPods, slot })
        .catch((error: unknown) => {
          state.metrics.podCreated(job, tally, 'failed');
          throw error;
        });
      created.push(pod);
      state.metrics.podCreated(job, tally, 'succeeded');
      events.normal(Jobs, job, 'SuccessfulCreate', `Created pod: ${pod.metadata.name}`);
    });
  } catch (error) {
    explain(`It cannot create pods: ${messageOf(error)}`);
    if (hasReason(error, 'NamespaceTerminating')) return created;
    events.warning(Jobs, job, 'FailedCreate', `Error creating: ${messageOf(error)}`);
    refusals.push(error);
  }
  return created;
}

/** Resolves to those that it deleted. Surplus pods lose the finalizer first, so that they do not count as failures. */
export async function deletePods(
  job: Job,
  pods: readonly JobPod[],
  { areSurplus }: { areSurplus: boolean },
  context: WritingContext,
): Promise<Set<JobPod>> {
  const { api, events } = context;
  const deleted = new Set<JobPod>();
  await forEachPod(pods, async (pod) => {
    if (areSurplus && isTracked(pod)) await untrackUnlessEnded(api, pod);
    if (!(await api.delete(Pods, pod))) return;
    deleted.add(pod);
    events.normal(Jobs, job, 'SuccessfulDelete', `Deleted pod: ${pod.metadata.name}`);
  }).catch(reporting(job, 'FailedDelete', 'Error deleting', context));
  return deleted;
}

/** A pod that has ended since the cache saw it must still be counted. */
async function untrackUnlessEnded(api: Api, pod: JobPod): Promise<void> {
  const { finalizers = [] } = pod.metadata;
  await api.jsonPatch(JobPods, pod, [
    { op: 'test', path: '/status/phase', value: pod.status?.phase },
    ...replaceList(
      'finalizers',
      finalizers,
      finalizers.filter((name) => name !== TRACKING),
    ),
  ]);
}

/** Removes the finalizer from pods that the Job's stored status accounts for. */
export async function releasePods(
  job: Job,
  pods: readonly JobPod[],
  context: WritingContext,
): Promise<void> {
  await forEachPod(pods, (pod) => removeFinalizer(context.api, JobPods, pod, TRACKING)).catch(
    reporting(job, 'FailedRelease', 'Error removing the tracking finalizer', context),
  );
}

function reporting(
  job: Job,
  reason: string,
  what: string,
  { events, explain, refusals }: WritingContext,
) {
  return (error: unknown): void => {
    const message = `${what}: ${messageOf(error)}`;
    explain(message);
    if (!hasReason(error, 'Conflict')) events.warning(Jobs, job, reason, message);
    refusals.push(error);
  };
}

/**
 * Writes in growing batches, and gives up after one that wholly fails: a general refusal costs few
 * requests. It begins anywhere, so that a few pods that are always refused cannot hold up the rest.
 */
export async function forEachPod(
  pods: readonly JobPod[],
  write: (pod: JobPod) => Promise<unknown>,
): Promise<void> {
  const start = Math.floor(Math.random() * pods.length);
  const pending = [...pods.slice(start), ...pods.slice(0, start)];
  const errors: unknown[] = [];
  for (let size = FIRST_BATCH; pending.length > 0; size *= 2) {
    const errorsBefore = errors.length;
    await inParallel(pending.splice(0, size), (pod) =>
      write(pod).catch((error: unknown) => {
        if (!isAbsent(error, pod.metadata.name)) errors.push(error);
      }),
    );
    if (errors.length - errorsBefore === size) break;
  }
  if (errors.length > 0) throw errors[0];
}
