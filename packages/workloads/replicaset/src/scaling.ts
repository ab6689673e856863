import {
  byController,
  controllerOf,
  inParallel,
  isTerminating,
  messageOf,
  Pods,
  refusedFor,
  ReplicaSets,
  slowStart,
  type EventRecorder,
  type Lookup,
  type Pass,
  type ReplicaSet,
} from '@kcm/core';
import { CountedPods, isActive, type CountedPod } from '@kcm/pod-control';
import { desiredReplicas, podFor } from './pods.js';
import { inScaleDownOrder, type RankedPod } from './scale-down-order.js';
import type { Failure } from './status.js';

/** The most pods that one reconcile makes or removes. */
const BURST = 500;

export interface ScalingContext extends Pass {
  readonly events: EventRecorder;
  readonly options: { readonly podDeletionCost: boolean };
  readonly caches: { readonly primary: Lookup<ReplicaSet>; readonly ranked: Lookup<RankedPod> };
}

/** What came of scaling, which may have got part of the way. */
export interface Scaled {
  readonly created?: readonly CountedPod[];
  readonly deletedUids?: ReadonlySet<string>;
  readonly failure?: Failure;
  readonly error?: unknown;
}

export async function scaleUp(
  replicaSet: ReplicaSet,
  missing: number,
  { api, events, caches, explain }: ScalingContext,
): Promise<Scaled> {
  const draft = podFor(replicaSet);
  const created: CountedPod[] = [];
  const count = Math.min(missing, BURST);
  explain(`Creating ${count} of the ${missing} missing pods.`);
  try {
    await slowStart(count, async () => {
      if (!isStillWanted(replicaSet, caches.primary.get(replicaSet.metadata))) return;
      const pod = await api.create(Pods, draft, { answer: CountedPods, slot: 'replica' });
      created.push(pod);
      events.normal(
        ReplicaSets,
        replicaSet,
        'SuccessfulCreate',
        `Created pod: ${pod.metadata.name}`,
      );
    });
    return { created };
  } catch (error) {
    if (refusedFor(error, 'NamespaceTerminating')) {
      explain('The namespace is being deleted, and takes no new pods.');
      return { created };
    }
    const message = messageOf(error);
    events.warning(ReplicaSets, replicaSet, 'FailedCreate', `Error creating: ${message}`);
    return { created, failure: { reason: 'FailedCreate', message }, error };
  }
}

export async function scaleDown(
  replicaSet: ReplicaSet,
  pods: readonly CountedPod[],
  context: ScalingContext,
): Promise<Scaled> {
  const { api, events, caches, explain, now, options } = context;
  const surplus = pods.length - desiredReplicas(replicaSet);
  const ranked = pods.map((pod) => {
    const cached = caches.ranked.get(pod.metadata);
    return cached?.metadata.uid === pod.metadata.uid ? cached : pod;
  });
  const doomed = inScaleDownOrder(ranked, {
    // Its own pods are not taken from the index, which lacks those that it has just adopted.
    family: [...ranked, ...podsOfSiblings(replicaSet, caches)],
    now,
    honoursDeletionCost: options.podDeletionCost,
  }).slice(0, Math.min(surplus, BURST));
  explain(`Deleting ${doomed.length} of the ${surplus} surplus pods.`);
  const deletedUids = new Set<string>();
  try {
    await inParallel(doomed, async (pod) => {
      const { name, uid } = pod.metadata;
      const existed = await api.delete(Pods, pod);
      deletedUids.add(uid);
      if (existed)
        events.normal(ReplicaSets, replicaSet, 'SuccessfulDelete', `Deleted pod: ${name}`);
    });
    return { deletedUids };
  } catch (error) {
    const message = messageOf(error);
    events.warning(ReplicaSets, replicaSet, 'FailedDelete', `Error deleting: ${message}`);
    return { deletedUids, failure: { reason: 'FailedDelete', message }, error };
  }
}

/** A burst takes 25 s at the default rate limit, in which a mistaken `replicas` may be taken back. */
function isStillWanted(replicaSet: ReplicaSet, latest: ReplicaSet | undefined): boolean {
  return (
    latest?.metadata.uid === replicaSet.metadata.uid &&
    !isTerminating(latest) &&
    desiredReplicas(latest) >= desiredReplicas(replicaSet)
  );
}

function podsOfSiblings(
  replicaSet: ReplicaSet,
  { primary, ranked }: ScalingContext['caches'],
): RankedPod[] {
  const owner = controllerOf(replicaSet);
  const siblings = owner ? primary.by(byController, owner.uid) : [];
  return siblings
    .filter(({ metadata }) => metadata.uid !== replicaSet.metadata.uid)
    .flatMap(({ metadata }) => ranked.by(byController, metadata.uid))
    .filter(isActive);
}
