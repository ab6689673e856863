import {
  counted,
  deepEqual,
  isTerminating,
  StatefulSets,
  tryClaim,
  type StatefulSet,
} from '@kcm/core';
import { CountedPods, describeHold, inBatches, type CountedPod } from '@kcm/pod-control';
import { pruneHistory } from '@kcm/revision-history';
import { applyRetention, provideClaims } from './claims.js';
import type { Context } from './context.js';
import { hasIdentity, isInRange, ordinalIn } from './identity.js';
import { firstUpdated, planFor, type Plan } from './plan.js';
import { PodWriter } from './pod-writer.js';
import { awaitedOf, type Replicas } from './replicas.js';
import { isUrgent, nextAvailableInMs, statusOf, type RevisionStatus } from './status.js';
import { recordVersions, staysCurrent, surplusRevisions, type Versions } from './versions.js';

const STATUS_DELAY_MS = 500;

/** Records the template, claims pods, takes the steps that are due, and reports. */
export async function reconcile(set: StatefulSet, context: Context): Promise<void> {
  const { api, explain, memory, now, options } = context;
  if (isTerminating(set)) {
    explain('It is being deleted, so no pods are made or removed.');
    const { currentRevision, updateRevision = '', collisionCount } = set.status ?? {};
    const replicas = {
      set,
      pods: await claimPods(set, context),
      updateRevisions: new Set([updateRevision]),
      now,
    };
    await report(
      replicas,
      { currentRevision, updateRevision: updateRevision || undefined, collisionCount },
      context,
    );
    return;
  }

  const versions = await recordVersions(set, context);
  const { history, current, update } = versions;
  const pods = await claimPods(set, context);
  const updateRevisions = new Set(history.equivalent.map(({ metadata }) => metadata.name));
  const replicas = { set, pods, updateRevisions, now };
  forgetWhatIsOver(replicas, update.name, context);
  const situation = {
    ...replicas,
    started: memory.started,
    honoursMaxUnavailable: options.maxUnavailable,
  };
  const plan = withBackOff(set, planFor(situation), context);
  explain(`It wants ${counted(set.spec?.replicas ?? 1, 'pod')} and has ${pods.size}.`);
  plan.waits.forEach(explain);
  context.reportWait(CountedPods, () =>
    [...pods.values()].filter((pod) => awaitedOf(pod, replicas)),
  );

  await carryOut(plan, replicas, versions, new PodWriter(set, pods, context), context);
  const revisions = {
    currentRevision: current.name,
    updateRevision: update.name,
    collisionCount: history.collisionCount,
  };
  await report(replicas, revisions, context);
  await pruneHistory(api, surplusRevisions(replicas, versions));
}

/** A pod is a set's only if it also has one of its names. */
async function claimPods(
  set: StatefulSet,
  { api, related }: Context,
): Promise<Map<number, CountedPod>> {
  const request = { ownerResource: StatefulSets, resource: CountedPods };
  const misnamed = related.pods.filter((pod) => ordinalIn(set, pod) === undefined);
  // An owner without a selector releases whatever it is given.
  await tryClaim(api, { ...request, owner: { metadata: set.metadata }, candidates: misnamed });
  const candidates = related.pods.filter((pod) => ordinalIn(set, pod) !== undefined);
  const { controlled } = await tryClaim(api, { ...request, owner: set, candidates });
  return new Map(controlled.map((pod) => [ordinalIn(set, pod) ?? -1, pod]));
}

function forgetWhatIsOver(
  { set, pods }: Replicas,
  updateRevision: string,
  { memory, state }: Context,
): void {
  // The new template may be the cure, so it does not wait for the failures of the old one.
  if (updateRevision !== set.status?.updateRevision) state.forget(set.metadata.uid);
  for (const ordinals of [memory.updating, memory.remadeAt]) {
    for (const ordinal of ordinals.keys()) if (!isInRange(set, ordinal)) ordinals.delete(ordinal);
  }
  if (memory.started.size === 0) return;
  const uids = new Set([...pods.values()].map(({ metadata }) => metadata.uid));
  for (const uid of memory.started) if (!uids.has(uid)) memory.started.delete(uid);
}

/** A failed pod stays while it waits, so that people can see why it failed. */
function withBackOff(set: StatefulSet, plan: Plan, { state, clock, events, defer }: Context): Plan {
  const { finished, missing, waits } = plan;
  const hold = state.hold(set.metadata.uid, finished.length + missing.length, clock.now());
  if (!hold || !defer(hold.leftMs)) return plan;
  const message = describeHold(hold);
  if (hold.isNews) events.warning(StatefulSets, set, 'BackOff', message);
  return {
    ...plan,
    finished: finished.slice(hold.count),
    missing: missing.slice(Math.max(0, hold.count - finished.length)),
    waits: [message, ...waits],
  };
}

async function carryOut(
  plan: Plan,
  replicas: Replicas,
  { current, update }: Versions,
  writer: PodWriter,
  context: Context,
): Promise<void> {
  const { set, pods } = replicas;
  const each = <T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<boolean> =>
    inBatches(context.api, items, work);
  const isCurrent = staysCurrent(replicas, current.name, context.memory.updating);
  const staying = [...pods].filter(
    ([ordinal, pod]) => isInRange(set, ordinal) && !isTerminating(pod),
  );

  // A pod that goes while its claim has the wrong owner takes the claim with it, or leaves it for good.
  if (await applyRetention(replicas, plan.mayScaleDown, context)) {
    await each(plan.finished, (pod) => writer.delete(pod, 'it has ended, and will be made again'));
    await each(plan.condemned, (pod) => writer.delete(pod, 'its ordinal is no longer wanted'));
    await each(plan.outdated, (pod) => writer.deleteForUpdate(pod));
    await each(plan.unstarted, (pod) => writer.deleteIfNeverStarted(pod));
  }
  await each(plan.missing, (ordinal) => {
    const version = isCurrent(ordinal) ? current : update;
    const { memory, clock } = context;
    if (version === update || ordinal < firstUpdated(replicas)) memory.remadeAt.delete(ordinal);
    else memory.remadeAt.set(ordinal, clock.monotonic());
    return writer.create(ordinal, version);
  });
  await each(
    staying.filter(([, pod]) => pod.status?.phase === 'Pending'),
    ([ordinal, pod]) => provideClaims({ set, ordinal, pod, mayScaleDown: false }, context),
  );
  await each(
    staying.filter(([, pod]) => !hasIdentity(pod)),
    ([, pod]) => writer.restoreIdentity(pod),
  );
}

async function report(
  replicas: Replicas,
  revisions: RevisionStatus,
  context: Context,
): Promise<void> {
  const { api, caches, hasWaited, requeueAfter } = context;
  const availableInMs = nextAvailableInMs(replicas);
  if (availableInMs < Infinity) requeueAfter(availableInMs);
  // It may have been edited meanwhile. The status still says which generation it is for.
  const latest = caches.primary.get(replicas.set.metadata);
  if (latest?.metadata.uid !== replicas.set.metadata.uid) return;
  const status = statusOf(replicas, revisions);
  if (deepEqual(status, latest.status)) return;
  if (isUrgent(latest, status) || hasWaited('status', STATUS_DELAY_MS)) {
    await api.updateStatus(StatefulSets, { ...latest, status });
  }
}
