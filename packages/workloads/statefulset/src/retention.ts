import {
  controllerReference,
  groupOf,
  isTerminating,
  Pods,
  StatefulSets,
  type KubeObject,
  type OwnerReference,
  type StatefulSet,
  type View,
} from '@kcm/core';
import { isInRange, podName } from './identity.js';
import { isOrdered } from './replicas.js';

/** One ordinal of a set, whose claims are deleted by the garbage collector when their owner goes. */
export interface Slot {
  readonly set: StatefulSet;
  readonly ordinal: number;
  readonly pod?: KubeObject;
  /** Whether it is the turn of the pods outside the set's range. */
  readonly mayScaleDown: boolean;
}

/** The owners that the retention policy gives a claim. Those that are neither the set nor the pod stay. */
export function ownersFor(claim: KubeObject, slot: Slot): readonly OwnerReference[] {
  const { set, ordinal, pod } = slot;
  const { deletesWithSet, deletesOnScaleDown } = policyOf(set);
  const owners = claim.metadata.ownerReferences ?? [];
  if (isLeftToCollector(claim, slot)) return owners;

  const others = owners.filter((owner) => !isSet(owner, slot) && !isPod(owner, slot));
  if (hasOtherController(claim, slot)) return others;
  if (pod && deletesOnScaleDown && isScaledAway(claim, pod, slot)) {
    return ownedBy(Pods, pod, owners, others);
  }
  // A claim that an earlier scale-down left behind keeps the set as its owner, but is not given it.
  const isMember =
    pod !== undefined || isInRange(set, ordinal) || owners.some((owner) => isSet(owner, slot));
  return deletesWithSet && isMember ? ownedBy(StatefulSets, set, owners, others) : others;
}

/** Whether a claim's owner is a set or pod of this name that has gone, so that the claim is about to. */
export function isLeftToCollector(claim: KubeObject, slot: Slot): boolean {
  const { set, pod } = slot;
  return (claim.metadata.ownerReferences ?? []).some((owner) =>
    isSet(owner, slot)
      ? owner.uid !== set.metadata.uid
      : isPod(owner, slot) && owner.uid !== pod?.metadata.uid && policyOf(set).deletesOnScaleDown,
  );
}

/** Whether the policy would delete a claim, but something else manages it. */
export function isPolicyIgnored(claim: KubeObject, slot: Slot): boolean {
  const { deletesWithSet, deletesOnScaleDown } = policyOf(slot.set);
  return (deletesWithSet || deletesOnScaleDown) && hasOtherController(claim, slot);
}

function isScaledAway(
  claim: KubeObject,
  pod: KubeObject,
  { set, ordinal, mayScaleDown }: Slot,
): boolean {
  const hasBegun =
    claim.metadata.ownerReferences?.some(({ uid }) => uid === pod.metadata.uid) ?? false;
  if (!isInRange(set, ordinal)) return mayScaleDown || hasBegun;
  // An ordered set finishes the step that it has begun, even if it is scaled up again meanwhile.
  return hasBegun && isTerminating(pod) && isOrdered(set);
}

function ownedBy(
  resource: View,
  owner: KubeObject,
  owners: readonly OwnerReference[],
  others: readonly OwnerReference[],
): readonly OwnerReference[] {
  const isSoAlready =
    owners.length === others.length + 1 &&
    owners.some(({ uid, controller }) => uid === owner.metadata.uid && controller);
  return isSoAlready ? owners : [...others, controllerReference(resource, owner)];
}

function hasOtherController({ metadata }: KubeObject, slot: Slot): boolean {
  return (metadata.ownerReferences ?? []).some(
    (owner) => owner.controller && !isSet(owner, slot) && !isPod(owner, slot),
  );
}

function policyOf({ spec }: StatefulSet): { deletesWithSet: boolean; deletesOnScaleDown: boolean } {
  const { whenDeleted, whenScaled } = spec?.persistentVolumeClaimRetentionPolicy ?? {};
  return { deletesWithSet: whenDeleted === 'Delete', deletesOnScaleDown: whenScaled === 'Delete' };
}

function isSet(owner: OwnerReference, { set }: Slot): boolean {
  return names(owner, StatefulSets, set.metadata.name);
}

function isPod(owner: OwnerReference, { set, ordinal }: Slot): boolean {
  return names(owner, Pods, podName(set, ordinal));
}

function names(owner: OwnerReference, { group, kind }: View, name: string): boolean {
  return owner.name === name && owner.kind === kind && groupOf(owner.apiVersion) === group;
}
