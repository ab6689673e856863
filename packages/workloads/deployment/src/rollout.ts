import { counted, type Deployment, type ReplicaSet } from '@kcm/core';
import { boundsOf, isRecreate, sizeOf, type Bounds } from './bounds.js';
import { isActive, isEmpty, membersOf, total, type Family } from './family.js';

export interface Resize {
  readonly set: ReplicaSet;
  readonly replicas: number;
}

/** What to do next, and why, in a sentence. */
export interface Step {
  readonly why: string;
  /** The size at which to create the ReplicaSet for the Deployment's template. */
  readonly create?: number;
  /** To be written in this order. */
  readonly resizes?: readonly Resize[];
}

/**
 * The next step from the old templates to the Deployment's.
 * @param livePodOf Names a pod of a ReplicaSet that has not finished, even one that is terminating.
 */
export function rolloutStep(
  deployment: Deployment,
  family: Family,
  livePodOf: (set: ReplicaSet) => string | undefined,
): Step {
  const bounds = boundsOf(deployment);
  return isRecreate(deployment)
    ? (stopOld(family, livePodOf) ?? sizeCurrent(bounds, family) ?? awaitPods(bounds, family))
    : (sizeCurrent(bounds, family) ?? shrinkOld(bounds, family) ?? awaitPods(bounds, family));
}

function stopOld(
  { old }: Family,
  livePodOf: (set: ReplicaSet) => string | undefined,
): Step | undefined {
  const resizes = old.filter(isActive).map((set) => ({ set, replicas: 0 }));
  if (resizes.length > 0) return { why: 'Recreate stops all old pods first.', resizes };
  for (const set of old) {
    const pod = livePodOf(set);
    if (pod) return { why: `Recreate waits for the old pod ${pod} to end.` };
    if (!isEmpty(set)) {
      return { why: `Recreate waits for ReplicaSet ${set.metadata.name} to report no pods.` };
    }
  }
  return undefined;
}

function sizeCurrent({ replicas, maxTotal }: Bounds, family: Family): Step | undefined {
  const { current, old } = family;
  const size = current ? sizeOf(current) : 0;
  const room = Math.max(0, maxTotal - total(membersOf(family), sizeOf));
  const next = Math.min(replicas, size + room);
  if (!current) return { why: 'No ReplicaSet has this template yet.', create: next };
  if (next === size) return undefined;
  // Just after an undo it may still report pods that it is deleting. Growing it would make them
  // count as available, and others would be removed on the strength of them.
  if (next > size && old.some(isActive) && (current.status?.availableReplicas ?? 0) > size) {
    return { why: `Waiting for ReplicaSet ${current.metadata.name} to finish scaling down.` };
  }
  return {
    why: `Scaling ReplicaSet ${current.metadata.name} to ${next}: ${replicas} pods are wanted, and ${maxTotal} are allowed in all.`,
    resizes: [{ set: current, replicas: next }],
  };
}

/** Unavailable pods go first, since that costs nothing, and then those of the oldest ReplicaSets. */
function shrinkOld({ minAvailable }: Bounds, family: Family): Step | undefined {
  const { old } = family;
  const spareAvailable = total(membersOf(family), availableIn) - minAvailable;
  // Enough old pods are kept, available or not, to reach the minimum if the new ones never start.
  const spareInAll = spareAvailable + total(old, (set) => sizeOf(set) - availableIn(set));
  const takeUnavailable = allowance(spareInAll);
  const takeAvailable = allowance(spareAvailable);
  const resizes = old.flatMap((set) => {
    const available = availableIn(set);
    const cut = takeUnavailable(sizeOf(set) - available) + takeAvailable(available);
    return cut > 0 ? [{ set, replicas: sizeOf(set) - cut }] : [];
  });
  if (resizes.length === 0) return undefined;
  return {
    why: `Removing the old pods that are not needed to keep ${minAvailable} available.`,
    resizes,
  };
}

function awaitPods({ replicas, maxTotal, minAvailable }: Bounds, { current, old }: Family): Step {
  const available = current ? availableIn(current) : 0;
  if (current && available < sizeOf(current)) {
    const waiting = `Waiting for pods of ReplicaSet ${current.metadata.name}: ${available} of ${sizeOf(current)} ${sizeOf(current) === 1 ? 'is' : 'are'} available.`;
    const limits = `maxSurge allows ${maxTotal} pods in all, and maxUnavailable keeps ${minAvailable} available.`;
    return { why: old.some(isActive) ? `${waiting} ${limits}` : waiting };
  }
  const lingering = old.find((set) => !isEmpty(set));
  if (lingering)
    return { why: `Waiting for the pods of ReplicaSet ${lingering.metadata.name} to go.` };
  return { why: `Its ${counted(replicas, 'pod is', 'pods are')} up to date and available.` };
}

/** Pods beyond a ReplicaSet's size are about to go, though its status may still count them. */
function availableIn(set: ReplicaSet): number {
  return Math.min(sizeOf(set), set.status?.availableReplicas ?? 0);
}

/** Hands out what is asked for, until `amount` is used up. */
function allowance(amount: number): (asked: number) => number {
  let left = Math.max(0, amount);
  return (asked) => {
    const given = Math.min(asked, left);
    left -= given;
    return given;
  };
}
