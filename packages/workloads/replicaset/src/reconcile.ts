import { setTimeout as sleep } from 'node:timers/promises';
import {
  deepEqual,
  isFinished,
  isReady,
  isTerminating,
  keyOf,
  ReplicaSets,
  tryClaim,
  type Lookup,
  type Queue,
  type ReplicaSet,
  type StatusPacer,
  type Term,
  controllerOf,
} from '@kcm/core';
import {
  CountedPods,
  describeHold,
  isActive,
  type CountedPod,
  type EarlyFailures,
} from '@kcm/pod-control';
import { desiredReplicas } from './pods.js';
import { scaleDown, scaleUp, type Scaled, type ScalingContext } from './scaling.js';
import { isUrgent, nextAvailableInMs, statusOf, type Observation } from './status.js';

/** A change of readiness is also on its way to an EndpointSlice, which traffic waits on. */
const SLICE_HEAD_START_MS = 5;

type Context = ScalingContext &
  Pick<Term, 'clock' | 'isDryRun'> & {
    readonly options: { readonly terminatingReplicas: boolean };
    readonly caches: { readonly pods: Lookup<CountedPod> };
    readonly related: { readonly pods: readonly CountedPod[] };
    readonly state: { readonly failures: EarlyFailures; readonly queue: Queue };
    readonly memory: StatusPacer;
  };

/** Claims pods, makes or removes the difference, and reports. */
export async function reconcile(replicaSet: ReplicaSet, context: Context): Promise<void> {
  const { controlled: claimed, undecided } = await tryClaim(context.api, {
    owner: replicaSet,
    ownerResource: ReplicaSets,
    resource: CountedPods,
    candidates: context.related.pods.filter(isActive),
  });
  const ready = claimed.filter(isReady).length;
  context.explain(
    `It wants ${desiredReplicas(replicaSet)} pods and has ${claimed.length}, of which ${ready} are ready.`,
  );
  const startedAt = context.clock.monotonic();
  const scaled = await scale(replicaSet, claimed, undecided.length, context);
  if (scaled.created?.length) context.memory.postpone(startedAt, context.clock.monotonic());
  await report(replicaSet, observe(replicaSet, claimed, scaled, context), context);
  if (scaled.failure) throw scaled.error;
}

async function scale(
  replicaSet: ReplicaSet,
  pods: readonly CountedPod[],
  undecided: number,
  context: Context,
): Promise<Scaled> {
  if (isTerminating(replicaSet)) {
    context.explain('It is being deleted, so no pods are made or removed.');
    return {};
  }
  if (undecided > 0) {
    context.explain(
      `It makes no pods in place of the ${undecided} that it has yet to adopt or release.`,
    );
  }
  const lacking = desiredReplicas(replicaSet) - pods.length;
  const missing = lacking > 0 ? Math.max(0, lacking - undecided) : lacking;
  const due = missing - heldBack(replicaSet, missing, context);
  if (due === 0) return {};
  return due > 0 ? scaleUp(replicaSet, due, context) : scaleDown(replicaSet, pods, context);
}

/** How many of the missing pods wait because those before them failed. */
function heldBack(replicaSet: ReplicaSet, missing: number, context: Context): number {
  const { state, clock, events, explain } = context;
  const hold = state.failures.hold(replicaSet.metadata.uid, missing, clock.now());
  if (!hold) return 0;
  const message = describeHold(hold);
  explain(message);
  if (hold.isNews) events.warning(ReplicaSets, replicaSet, 'BackOff', message);
  state.queue.addAfter(keyOf(replicaSet.metadata), hold.leftMs);
  return hold.count;
}

/** Looks at the pods again, since scaling can take long. */
function observe(
  replicaSet: ReplicaSet,
  claimed: readonly CountedPod[],
  { created = [], deletedUids = new Set(), failure }: Scaled,
  { caches, related, options, clock }: Context,
): Observation {
  const latest = ({ metadata }: CountedPod): CountedPod | undefined => {
    const cached = caches.pods.get(metadata);
    return cached?.metadata.uid === metadata.uid ? cached : undefined;
  };
  const pods = [
    ...claimed.flatMap((pod) => (deletedUids.has(pod.metadata.uid) ? [] : (latest(pod) ?? []))),
    ...created.map((pod) => latest(pod) ?? pod),
  ].filter(isActive);
  const isLeaving = (pod: CountedPod): boolean =>
    isTerminating(pod) && !isFinished(pod) && controllerOf(pod)?.uid === replicaSet.metadata.uid;
  const terminating = options.terminatingReplicas
    ? related.pods.filter(isLeaving).length + deletedUids.size
    : undefined;
  return { pods, terminating, failure, now: clock.now() };
}

async function report(
  replicaSet: ReplicaSet,
  observation: Observation,
  { api, caches, clock, explain, isDryRun, memory: pacer, state: { queue } }: Context,
): Promise<void> {
  const { metadata } = replicaSet;
  const availableInMs = nextAvailableInMs(replicaSet, observation);
  if (availableInMs !== undefined) {
    explain('Some ready pods have yet to stay so for minReadySeconds.');
    queue.addAfter(keyOf(metadata), availableInMs);
  }
  // Its Deployment may have changed it meanwhile. The status still says which generation it is for.
  const latest = caches.primary.get(metadata);
  if (latest?.metadata.uid !== metadata.uid) return;
  const status = statusOf(replicaSet, observation);
  if (!deepEqual(status, latest.status)) {
    const holdMs = isDryRun || isUrgent(latest, status) ? 0 : pacer.holdMs(clock.monotonic());
    if (holdMs > 0) {
      queue.addAfter(keyOf(metadata), holdMs);
      return;
    }
    if (status.readyReplicas !== latest.status?.readyReplicas) await sleep(SLICE_HEAD_START_MS);
    await api.updateStatus(ReplicaSets, { ...latest, status });
  }
  pacer.caughtUp();
}
