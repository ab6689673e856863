import {
  byController,
  controllerOf,
  inParallel,
  isTerminating,
  messageOf,
  Pods,
  hasReason,
  slowStart,
} from '@kcm/core';
import { CountedPods, isActive, type CountedPod } from '@kcm/pod-control';
import type { Context } from './context.js';
import { observeDeletionAges } from './deletion-ages.js';
import { resourceOf, type Owner } from './owner.js';
import { desiredReplicas, podFor } from './pods.js';
import { inScaleDownOrder, type RankedPod } from './scale-down-order.js';
import type { Failure } from './status.js';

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
  const { api, events, caches, explain, now, options } = context;
  const surplus = pods.length - desiredReplicas(owner);
  const ranked = pods.map((pod) => {
    const cached = caches.ranked.get(pod.metadata);
    return cached?.metadata.uid === pod.metadata.uid ? cached : pod;
  });
  const doomed = inScaleDownOrder(ranked, {
    // Its own pods are not taken from the index, which lacks those that it has just adopted.
    family: [...ranked, ...podsOfSiblings(owner, caches)],
    now,
    honoursDeletionCost: options.podDeletionCost,
  }).slice(0, Math.min(surplus, BURST));
  explain(`Deleting ${doomed.length} of the ${surplus} surplus pods.`);
  observeDeletionAges(context, ranked, doomed);
  const deletedUids = new Set<string>();
  try {
    await inParallel(doomed, async (pod) => {
      const { name, uid } = pod.metadata;
      const existed = await api.delete(Pods, pod);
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

function podsOfSiblings(owner: Owner, { primary, ranked }: Context['caches']): RankedPod[] {
  const parent = controllerOf(owner);
  const siblings = parent ? primary.by(byController, parent.uid) : [];
  return siblings
    .filter(({ metadata }) => metadata.uid !== owner.metadata.uid)
    .flatMap(({ metadata }) => ranked.by(byController, metadata.uid))
    .filter(isActive);
}
