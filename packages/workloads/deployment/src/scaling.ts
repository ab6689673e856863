import type { Deployment, ReplicaSet } from '@kcm/core';
import { DESIRED_REPLICAS, MAX_REPLICAS, countIn } from './annotations.js';
import { boundsOf, isRecreate, MAX_INT32, sizeOf } from './bounds.js';
import { byAge, isActive, membersOf, total, type Family } from './family.js';
import type { Resize, Step } from './rollout.js';

/** Whether the Deployment's size has changed since its ReplicaSets were last sized. */
export function hasBeenScaled(deployment: Deployment, family: Family): boolean {
  return membersOf(family).some((set) => isActive(set) && isSizedForAnother(set, deployment));
}

/** Follows the Deployment's size without advancing a rollout. A resize also renews the size annotations. */
export function scalingStep(deployment: Deployment, family: Family): Step {
  const why = deployment.spec?.paused
    ? 'It is paused, so it is scaled but no template is rolled out.'
    : `Its size has changed to ${sizeOf(deployment)}.`;
  return { why, resizes: resizesFor(deployment, family) };
}

function resizesFor(deployment: Deployment, family: Family): Resize[] {
  const replicas = sizeOf(deployment);
  const { current, old } = family;
  const active = membersOf(family).filter(isActive);
  if (active.length <= 1) {
    const set = active[0] ?? current ?? old.at(-1);
    if (!set) return [];
    const isRight = sizeOf(set) === replicas && !hasBeenScaled(deployment, family);
    return isRight ? [] : [{ set, replicas }];
  }
  if (current && isSaturated(current, replicas)) {
    return old.filter(isActive).map((set) => ({ set, replicas: 0 }));
  }
  if (!isRecreate(deployment)) return inProportion(deployment, active);
  // The strategy was changed in mid-rollout, and Recreate is about to stop the old pods anyway.
  return active
    .filter((set) => isSizedForAnother(set, deployment))
    .map((set) => ({ set, replicas: sizeOf(set) }));
}

/** Shares a change of size among the ReplicaSets of a rollout, so that its risk stays the same. */
function inProportion(deployment: Deployment, active: readonly ReplicaSet[]): Resize[] {
  const maxTotal = sizeOf(deployment) > 0 ? boundsOf(deployment).maxTotal : 0;
  let left = maxTotal - total(active, sizeOf);
  const isGrowing = left > 0;
  const largestFirst = active.toSorted(
    (a, b) => sizeOf(b) - sizeOf(a) || (isGrowing ? byAge(b, a) : byAge(a, b)),
  );
  const change = (set: ReplicaSet, from: number, by: number): Resize => {
    const replicas = Math.min(MAX_INT32, Math.max(0, from + by));
    left -= replicas - from;
    return { set, replicas };
  };
  const shares = largestFirst.map((set) => {
    const formerTotal = countIn(set, MAX_REPLICAS) || deployment.status?.replicas;
    const size = sizeOf(set);
    const fair = formerTotal && left !== 0 ? Math.round((size * maxTotal) / formerTotal) - size : 0;
    return change(set, size, isGrowing ? Math.min(fair, left) : Math.max(fair, left));
  });
  // The largest take what rounding left over, and shrinking goes first to stay within the surge.
  return shares
    .map(({ set, replicas }) => change(set, replicas, left))
    .sort((a, b) => Number(a.replicas > sizeOf(a.set)) - Number(b.replicas > sizeOf(b.set)));
}

function isSizedForAnother(set: ReplicaSet, deployment: Deployment): boolean {
  const sizedFor = countIn(set, DESIRED_REPLICAS);
  return sizedFor !== undefined && sizedFor !== sizeOf(deployment);
}

function isSaturated(set: ReplicaSet, replicas: number): boolean {
  const counts = [sizeOf(set), countIn(set, DESIRED_REPLICAS), set.status?.availableReplicas ?? 0];
  return counts.every((count) => count === replicas);
}
