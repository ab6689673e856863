import { own, parseInt64 } from '@kcm/core';
import type { Owner } from './owner.js';
import { desiredReplicas } from './pods.js';

/** Replicas plus surge, which a Deployment notes on a ReplicaSet whenever it sizes it. */
const MAX_REPLICAS = 'deployment.kubernetes.io/max-replicas';

export interface Occupancy {
  readonly set: Owner;
  /** How many of its pods have not finished, terminating ones included. */
  readonly live: number;
}

export interface Room {
  /** How many more pods may exist now. */
  readonly count: number;
  /** What keeps the count from being higher. */
  readonly why: string;
}

/**
 * The room that a ReplicaSet has when terminating pods count.
 * @param siblings The other ReplicaSets of its owner. They may be making pods at this moment, so
 *   each is taken to have at least as many as it asks for.
 */
export function roomFor({ set, live }: Occupancy, siblings: readonly Occupancy[]): Room {
  const unobserved = siblings.find(({ set: { metadata, status } }) => {
    return (status?.observedGeneration ?? 0) < (metadata.generation ?? 0);
  });
  if (unobserved) {
    const why = `${unobserved.set.metadata.name} has yet to act on its new size, and may still be making pods`;
    return { count: 0, why };
  }
  const size = desiredReplicas(set);
  const sum = (count: (sibling: Occupancy) => number): number =>
    siblings.reduce((total, sibling) => total + count(sibling), 0);
  const limit = Math.max(
    size + sum((sibling) => desiredReplicas(sibling.set)),
    Number(parseInt64(own(set.metadata.annotations, MAX_REPLICAS)) ?? 0),
  );
  const taken = sum((sibling) => Math.max(desiredReplicas(sibling.set), sibling.live));
  const why =
    limit - taken < size
      ? `its owner may have ${limit} in all, and the other ReplicaSets take ${taken}`
      : `it may have ${size}, terminating ones included`;
  return { count: Math.max(0, Math.min(size, limit - taken) - live), why };
}
