import {
  isPodConsumer,
  isReservedFor,
  usesClaim,
  type ClaimingPod,
  type Consumer,
} from '@kcm/claim-consumers';
import { hasFinalizer, isFinished, isTerminating, type ResourceClaim } from '@kcm/core';

/** The scheduler puts it on the claims that it allocates. Any other allocation is not ours to undo. */
export const FINALIZER = 'resource.kubernetes.io/delete-protection';
/** The API's limit on `reservedFor`. */
export const MOST_CONSUMERS = 256;

/** Whether a pod will never run again. A terminating pod on a node may still be using its devices. */
export function hasEnded(pod: ClaimingPod): boolean {
  return isFinished(pod) || (isTerminating(pod) && !pod.spec?.nodeName);
}

/** Whether a pod reached its node without the scheduler, which would have reserved the claim. */
export function lacksReservation(pod: ClaimingPod, claim: ResourceClaim): boolean {
  const mayStart = Boolean(pod.spec?.nodeName) && !isFinished(pod) && !isTerminating(pod);
  return mayStart && usesClaim(pod, claim) && !isReservedFor(claim, pod);
}

/** Why a claim can take no new consumer, however few it has. */
export function whyClosed(claim: ResourceClaim): string | undefined {
  if (isTerminating(claim)) return 'is being deleted';
  return claim.status?.allocation ? undefined : 'is not allocated';
}

export interface Plan {
  readonly reservedFor: readonly Consumer[];
  /** Whether the allocation and the finalizer go. */
  readonly isFreed: boolean;
}

/**
 * @param ended The uids of the pods that are known to have ended or gone.
 * @param waiting The pods that lack a reservation.
 */
export function planReservations(
  claim: ResourceClaim,
  ended: ReadonlySet<string>,
  waiting: readonly ClaimingPod[],
): Plan {
  const before = claim.status?.reservedFor ?? [];
  const kept = before.filter((one) => !isPodConsumer(one) || !ended.has(one.uid));
  const room = whyClosed(claim) ? 0 : Math.max(0, MOST_CONSUMERS - kept.length);
  const added = waiting
    .slice(0, room)
    .map(({ metadata: { name, uid } }) => ({ resource: 'pods', name, uid }));
  const reservedFor = [...kept, ...added];
  // A claim that nobody has reserved yet may be halfway through the scheduler's writes.
  const isOver = reservedFor.length === 0 && (before.length > 0 || isTerminating(claim));
  return { reservedFor, isFreed: isOver && hasFinalizer(claim, FINALIZER) };
}
