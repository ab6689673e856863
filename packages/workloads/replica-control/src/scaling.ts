import {
  byController,
  inParallel,
  isOutcomeUnknown,
  isTerminating,
  messageOf,
  Pods,
  hasReason,
  slowStart,
} from '@kcm/core';
import { CountedPods, hasChosen, isActive, SCALE_DOWN, type CountedPod } from '@kcm/pod-control';
import type { Context } from './context.js';
import { observeDeletionAges } from './deletion-ages.js';
import { resourceOf, type Owner } from './owner.js';
import { desiredReplicas, podFor } from './pods.js';
import { inBalancedOrder, inScaleDownOrder, type RankedPod } from './scale-down-order.js';
import { siblingsOf } from './siblings.js';
import { spreadsOf } from './spread.js';
import type { Failure } from './status.js';
import { surroundingsOf } from './surroundings.js';
import { UnansweredDeletes } from './unanswered-deletes.js';

/** The most pods that one reconcile makes or removes. */
const BURST = 500;

/** What came of scaling, which may have got part of the way. */
export interface Scaled {
  readonly created?: readonly CountedPod[];
  readonly deletedUids?: ReadonlySet<string>;
  readonly failure?: Failure;
  readonly error?: unknown;
}

export async function scaleUp(
  owner: Owner,
  missing: number,
  { api, events, caches, explain }: Context,
): Promise<Scaled> {
  const draft = podFor(owner);
  const created: CountedPod[] = [];
  const count = Math.min(missing, BURST);
  explain(`Creating ${count} of the ${missing} missing pods.`);
  try {
    await slowStart(count, async () => {
      if (!isStillWanted(owner, caches.primary.get(owner.metadata))) return;
      const pod = await api.create(Pods, draft, { answer: CountedPods, slot: 'replica' });
      created.push(pod);
      events.normal(
        resourceOf(owner),
        owner,
        'SuccessfulCreate',
        `Created pod: ${pod.metadata.name}`,
      );
    });
    return { created };
  } catch (error) {
    if (hasReason(error, 'NamespaceTerminating')) {
      explain('The namespace is being deleted, and takes no new pods.');
      return { created };
    }
    const message = messageOf(error);
    events.warning(resourceOf(owner), owner, 'FailedCreate', `Error creating: ${message}`);
    return { created, failure: { reason: 'FailedCreate', message }, error };
  }
}

export async function scaleDown(
  owner: Owner,
  pods: readonly CountedPod[],
  context: Context,
): Promise<Scaled> {
  const { api, events, caches, clock, explain, memory } = context;
  const surplus = pods.length - desiredReplicas(owner);
  const ranked = pods.map((pod) => {
    const cached = caches.ranked.get(pod.metadata);
    return cached?.metadata.uid === pod.metadata.uid ? cached : pod;
  });
  const chosen = await choose(owner, ranked, Math.min(surplus, BURST), context);
  if (!chosen) return {};
  const doomed =
    memory.unansweredDeletes?.preferredTo<RankedPod>(chosen, ranked, clock.monotonic()) ?? chosen;
  explain(`Deleting ${doomed.length} of the ${surplus} surplus pods.`);
  observeDeletionAges(context, ranked, doomed);
  const deletedUids = new Set<string>();
  try {
    await inParallel(doomed, async (pod) => {
      const { name, uid } = pod.metadata;
      const existed = await api.delete(Pods, pod).catch((error: unknown) => {
        if (isOutcomeUnknown(error)) {
          memory.unansweredDeletes ??= new UnansweredDeletes();
          memory.unansweredDeletes.add(pod, clock.monotonic());
        }
        throw error;
      });
      deletedUids.add(uid);
      if (existed)
        events.normal(resourceOf(owner), owner, 'SuccessfulDelete', `Deleted pod: ${name}`);
    });
    return { deletedUids };
  } catch (error) {
    const message = messageOf(error);
    events.warning(resourceOf(owner), owner, 'FailedDelete', `Error deleting: ${message}`);
    return { deletedUids, failure: { reason: 'FailedDelete', message }, error };
  }
}

/** A burst takes 25 s at the default rate limit, in which a mistaken `replicas` may be taken back. */
function isStillWanted(owner: Owner, latest: Owner | undefined): boolean {
  return (
    latest?.metadata.uid === owner.metadata.uid &&
    !isTerminating(latest) &&
    desiredReplicas(latest) >= desiredReplicas(owner)
  );
}

/** The pods to remove, or `undefined` if that cannot be decided yet. */
async function choose(
  owner: Owner,
  replicas: readonly RankedPod[],
  count: number,
  context: Context,
): Promise<RankedPod[] | undefined> {
  const { caches, now, options } = context;
  const podsOfSiblings = siblingsOf(owner, caches.primary)
    .flatMap(({ metadata }) => caches.ranked.by(byController, metadata.uid))
    .filter(isActive);
  // Its own pods are not taken from the index, which lacks those that it has just adopted.
  const family = [...replicas, ...podsOfSiblings];
  const ranking = { family, now, honoursDeletionCost: options.podDeletionCost };
  if (!hasChosen(owner, SCALE_DOWN) || count === replicas.length) {
    return inScaleDownOrder(replicas, ranking).slice(0, count);
  }
  const surroundings = await surroundingsOf(owner, context);
  if (!surroundings) return undefined;
  const spreads = spreadsOf(owner.spec?.template, { ...surroundings, replicas, family });
  context.explain(`As ${SCALE_DOWN} asks, pods go from the most crowded domains.`);
  return inBalancedOrder(replicas, ranking, spreads, count);
}
