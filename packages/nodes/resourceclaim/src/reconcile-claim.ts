import {
  claimKeysOf,
  ClaimingPods,
  isPodConsumer,
  type ClaimingPod,
  type Consumer,
} from '@kcm/claim-consumers';
import {
  controllerIn,
  deepEqual,
  inParallel,
  isAddressable,
  isTerminating,
  keyOf,
  replaceList,
  ResourceClaims,
  updateStatusRebasing,
  type Pass,
  type ResourceClaim,
} from '@kcm/core';
import type { ClaimTerm } from './declarations.js';
import {
  FINALIZER,
  hasEnded,
  lacksReservation,
  MOST_CONSUMERS,
  planReservations,
  whyClosed,
  type Plan,
} from './reservations.js';

type Context = ClaimTerm & Pass;

/** A pod that comes and goes while its watch is broken causes no event. */
const UNCACHED_POD_RECHECK_MS = 10_000;

/** Reserves and releases in one write, so that the two can never undo each other. */
export async function reconcileClaim(claim: ResourceClaim, context: Context): Promise<void> {
  const { api, caches } = context;
  const ended = await endedConsumers(claim, context);
  const waiting = caches.pods
    .by(claimKeysOf, keyOf(claim.metadata))
    .filter((pod) => lacksReservation(pod, claim));
  const admitted = await stillWaiting(claim, waiting, ended.size, context);
  const plan = planReservations(claim, ended, admitted);
  explainPlan(claim, plan, waiting, context);

  await writeStatus(claim, plan, context);
  if (plan.isFreed) await removeFinalizerIfFree(claim, context);

  const owner = controllerIn(caches.pods, claim);
  if (owner && hasEnded(owner) && plan.reservedFor.length === 0 && !isTerminating(claim)) {
    await api.delete(ResourceClaims, claim, {
      ifStill: (live) =>
        !live.status?.reservedFor?.length &&
        deepEqual(live.metadata.ownerReferences, claim.metadata.ownerReferences),
    });
  }
}

/** No pod returns from its end, so the cache can prove that. Only the server can prove that one has gone. */
async function endedConsumers(claim: ResourceClaim, context: Context): Promise<Set<string>> {
  const { api, caches, requeueAfter } = context;
  async function isOver({ name, uid }: Consumer): Promise<boolean> {
    const at = { namespace: claim.metadata.namespace, name };
    const cached = caches.pods.get(at);
    if (cached?.metadata.uid === uid) return hasEnded(cached);
    const live = isAddressable(name) ? await api.get(ClaimingPods, at) : undefined;
    if (live?.metadata.uid !== uid || hasEnded(live)) return true;
    requeueAfter(UNCACHED_POD_RECHECK_MS);
    return false;
  }
  const consumers = claim.status?.reservedFor?.filter(isPodConsumer) ?? [];
  const verdicts = await inParallel(consumers, isOver);
  return new Set(consumers.filter((_, i) => verdicts[i]).map(({ uid }) => uid));
}

/** As many as there is room for, less those whose end the cache has yet to show. */
async function stillWaiting(
  claim: ResourceClaim,
  waiting: readonly ClaimingPod[],
  released: number,
  { api }: Context,
): Promise<ClaimingPod[]> {
  if (whyClosed(claim)) return [];
  const room = MOST_CONSUMERS - (claim.status?.reservedFor?.length ?? 0) + released;
  const confirmed = await inParallel(waiting.slice(0, room), async ({ metadata }) => {
    const live = await api.get(ClaimingPods, metadata);
    return live && lacksReservation(live, claim) ? [live] : [];
  });
  return confirmed.flat();
}

function explainPlan(
  claim: ResourceClaim,
  { reservedFor }: Plan,
  waiting: readonly ClaimingPod[],
  { explain }: Context,
): void {
  const reserved = new Set(reservedFor.map(({ uid }) => uid));
  const left = waiting.find(({ metadata }) => !reserved.has(metadata.uid));
  const isFull = reserved.size >= MOST_CONSUMERS;
  const obstacle = whyClosed(claim) ?? (isFull && `has ${String(MOST_CONSUMERS)} consumers`);
  if (left && obstacle) {
    explain(`Pod ${left.metadata.name} waits for a reservation, but the claim ${obstacle}.`);
  }
  for (const one of reservedFor) {
    explain(
      isPodConsumer(one)
        ? `It is reserved for pod ${one.name}, which has not ended.`
        : `It is reserved for ${one.resource}/${one.name}, which is not a pod and must release it itself.`,
    );
  }
}

async function writeStatus(claim: ResourceClaim, plan: Plan, { api }: Context): Promise<void> {
  const { reservedFor, isFreed } = plan;
  const isDeallocated = isFreed && claim.status?.allocation !== undefined;
  if (!isDeallocated && deepEqual(reservedFor, claim.status?.reservedFor ?? [])) return;
  const basisOf = ({ metadata, status }: ResourceClaim) => [
    status?.reservedFor,
    status?.allocation,
    metadata.finalizers,
    metadata.deletionTimestamp,
  ];
  await updateStatusRebasing(api, ResourceClaims, claim, {
    apply: (base) => ({ ...base, status: isFreed ? {} : { ...base.status, reservedFor } }),
    holdsFor: (newer) => deepEqual(basisOf(newer), basisOf(claim)),
  });
}

/** The scheduler may have allocated the claim again already, and then relies on the finalizer. */
async function removeFinalizerIfFree(claim: ResourceClaim, { api }: Context): Promise<void> {
  const { finalizers = [] } = claim.metadata;
  const others = finalizers.filter((name) => name !== FINALIZER);
  await api.jsonPatch(ResourceClaims, claim, [
    { op: 'test', path: '/status/allocation', value: undefined },
    ...replaceList('finalizers', finalizers, others),
  ]);
}
