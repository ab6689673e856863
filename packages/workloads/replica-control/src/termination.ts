import {
  controllerIn,
  controllerOf,
  isFinished,
  isTerminating,
  keyOf,
  on,
  type Queue,
} from '@kcm/core';
import {
  CountedPods,
  hasChosen,
  hasLeft,
  POD_REPLACEMENT,
  type CountedPod,
} from '@kcm/pod-control';
import { related, type Context } from './context.js';
import type { Owner } from './owner.js';
import { desiredReplicas } from './pods.js';
import { roomFor } from './replacement.js';
import { siblingsOf } from './siblings.js';

/** How many of the missing pods may be made, given those that are still terminating. */
export function allowedBesideTerminating(
  owner: Owner,
  active: readonly CountedPod[],
  missing: number,
  { caches, explain, reportWait }: Context,
): number {
  if (missing <= 0 || !hasChosen(owner, POD_REPLACEMENT)) return missing;
  const livePodsOf = (set: Owner): CountedPod[] =>
    related.pods
      .of(set, caches.pods)
      .filter((pod) => controllerOf(pod)?.uid === set.metadata.uid && !isFinished(pod));
  // The cache may lack the pods that it has just adopted.
  const activeUids = new Set(active.map(({ metadata }) => metadata.uid));
  const others = livePodsOf(owner).filter(({ metadata }) => !activeUids.has(metadata.uid));
  const siblings = siblingsOf(owner, caches.primary).map((set) => ({ set, pods: livePodsOf(set) }));
  // Its size is read with theirs, or a replica that has just moved to one of them would count twice.
  const room = roomFor(
    { set: caches.primary.get(owner.metadata) ?? owner, live: active.length + others.length },
    siblings.map(({ set, pods }) => ({ set, live: pods.length })),
  );
  if (room.count >= missing) return missing;
  const leaving = [...others, ...siblings.flatMap(({ pods }) => pods)].filter(isTerminating);
  const more = leaving.length > 1 ? ` and ${leaving.length - 1} more` : '';
  explain(
    `${POD_REPLACEMENT} holds back ${missing - room.count} of the missing pods: ${room.why}.` +
      (leaving[0] ? ` It waits for the pod ${leaving[0].metadata.name}${more} to terminate.` : ''),
  );
  reportWait();
  reportWait(CountedPods, () => leaving);
  return room.count;
}

/** Wakes the ReplicaSets that count terminating pods, when a sibling or one of its pods may have made room. */
export async function followSiblings(
  { primary, pods }: Pick<Context['caches'], 'primary' | 'pods'>,
  queue: Queue,
): Promise<void> {
  const waitingFor = (owner: Owner | undefined): string[] =>
    (owner ? siblingsOf(owner, primary) : [])
      .filter((set) => hasChosen(set, POD_REPLACEMENT) && desiredReplicas(set) > 0)
      .map(({ metadata }) => keyOf(metadata));
  await on(primary, { atStart: false, keys: waitingFor }).attach(queue);
  await on(pods, {
    atStart: false,
    onlyWith: primary,
    when: hasLeft,
    keys: (pod) => waitingFor(controllerIn(primary, pod)),
  }).attach(queue);
}
