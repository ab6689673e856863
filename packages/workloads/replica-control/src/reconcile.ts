import {
  counted,
  deepEqual,
  isFinished,
  isReady,
  isTerminating,
  tryClaim,
  controllerOf,
} from '@kcm/core';
import {
  CountedPods,
  describeHold,
  isActive,
  newlyActive,
  reportUnknownChoices,
  type CountedPod,
} from '@kcm/pod-control';
import type { Context } from './context.js';
import { resourceOf, selectorOf, type Owner } from './owner.js';
import { desiredReplicas } from './pods.js';
import { scaleDown, scaleUp, type Scaled } from './scaling.js';
import { isUrgent, nextAvailableInMs, statusOf, type Observation } from './status.js';
import { allowedBesideTerminating } from './termination.js';

/** Claims pods, makes or removes the difference, and reports. */
export async function reconcile(owner: Owner, context: Context): Promise<void> {
  const { controlled: claimed, undecided } = await tryClaim(context.api, {
    owner: { metadata: owner.metadata, spec: { selector: selectorOf(owner) } },
    ownerResource: resourceOf(owner),
    resource: CountedPods,
    candidates: context.related.pods.filter(isActive),
  });
  const ready = claimed.filter(isReady).length;
  const has =
    claimed.length > 0
      ? `${claimed.length}, of which ${counted(ready, 'is', 'are')} ready`
      : 'none';
  context.explain(`It wants ${counted(desiredReplicas(owner), 'pod')} and has ${has}.`);
  context.reportWait(CountedPods, () => claimed.filter((pod) => !isReady(pod)));
  reportUnknownChoices(owner, context, (reason, message) => {
    context.events.warning(resourceOf(owner), owner, reason, message);
  });
  const startedAt = context.clock.monotonic();
  const scaled = await scale(owner, claimed, undecided.length, context);
  if (scaled.created?.length) context.memory.pacer.postpone(startedAt, context.clock.monotonic());
  await report(owner, observe(owner, claimed, scaled, context), context);
  if (scaled.failure) throw scaled.error;
}

async function scale(
  owner: Owner,
  pods: readonly CountedPod[],
  undecided: number,
  context: Context,
): Promise<Scaled> {
  if (isTerminating(owner)) {
    context.explain('It is being deleted, so no pods are made or removed.');
    return {};
  }
  if (undecided > 0) {
    context.explain(
      `It makes no pods in place of the ${undecided} that it has yet to adopt or release.`,
    );
  }
  const lacking = desiredReplicas(owner) - pods.length;
  const missing = lacking > 0 ? Math.max(0, lacking - undecided) : lacking;
  const wanted = missing - heldBack(owner, missing, context);
  const due = allowedBesideTerminating(owner, pods, wanted, context);
  if (due === 0) return {};
  return due > 0 ? scaleUp(owner, due, context) : scaleDown(owner, pods, context);
}

/** How many of the missing pods wait because those before them failed. */
function heldBack(owner: Owner, missing: number, context: Context): number {
  const { state, clock, events, explain } = context;
  const hold = state.failures.hold(owner.metadata.uid, missing, clock.now());
  if (!hold) return 0;
  const message = describeHold(hold);
  explain(message);
  if (hold.isNews) events.warning(resourceOf(owner), owner, 'BackOff', message);
  context.requeueAfter(hold.leftMs);
  return hold.count;
}

/** Looks at the pods again, since scaling can take long. */
function observe(
  owner: Owner,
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
    ...newlyActive(owner, created, claimed).map((pod) => latest(pod) ?? pod),
  ].filter(isActive);
  const isLeaving = (pod: CountedPod): boolean =>
    isTerminating(pod) && !isFinished(pod) && controllerOf(pod)?.uid === owner.metadata.uid;
  const terminating = options.terminatingReplicas
    ? related.pods.filter(isLeaving).length + deletedUids.size
    : undefined;
  return { pods, terminating, failure, now: clock.now() };
}

async function report(owner: Owner, observation: Observation, context: Context): Promise<void> {
  const {
    api,
    caches,
    clock,
    defer,
    memory: { pacer },
    requeueAfter,
    yieldToEagerQueues,
  } = context;
  const { metadata } = owner;
  const availableInMs = nextAvailableInMs(owner, observation);
  if (availableInMs !== undefined) {
    context.explain('Some ready pods have yet to stay so for minReadySeconds.');
    context.reportWait();
    requeueAfter(availableInMs);
  }
  // Its Deployment may have changed it meanwhile. The status still says which generation it is for.
  const latest = caches.primary.get(metadata);
  if (latest?.metadata.uid !== metadata.uid) return;
  const status = statusOf(owner, observation);
  if (!deepEqual(status, latest.status)) {
    if (!isUrgent(latest, status) && defer(pacer.holdMs(clock.monotonic()))) return;
    // A change of readiness is also on its way to an EndpointSlice, which traffic waits on.
    if (status.readyReplicas !== latest.status?.readyReplicas) await yieldToEagerQueues();
    await api.updateStatus(resourceOf(owner), { ...latest, status });
  }
  pacer.caughtUp();
}
