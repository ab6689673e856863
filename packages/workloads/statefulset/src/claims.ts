import {
  deepEqual,
  isTerminating,
  messageOf,
  PersistentVolumeClaims,
  hasReason,
  StatefulSets,
  type KubeObject,
  type StatefulSet,
} from '@kcm/core';
import { inBatches, isOvertaken } from '@kcm/pod-control';
import { Claims, type Context } from './context.js';
import { claimName, podName, splitName } from './identity.js';
import type { Replicas } from './replicas.js';
import { isLeftToCollector, isPolicyIgnored, ownersFor, type Slot } from './retention.js';

/** Makes an ordinal's missing claims, and resolves to whether a pod can use them all. */
export async function provideClaims(slot: Slot, context: Context): Promise<boolean> {
  const { set, ordinal } = slot;
  const { api, caches, events, explain } = context;
  const { namespace } = set.metadata;
  const pod = podName(set, ordinal);
  const templates = new Map(
    set.spec?.volumeClaimTemplates?.map((one) => [
      claimName(one.metadata?.name, set, ordinal),
      one,
    ]),
  );
  for (const [name, { metadata, spec }] of templates) {
    const claim = caches.claims.get({ namespace, name });
    if (claim && (isTerminating(claim) || isLeftToCollector(claim, slot))) {
      const message = `${pod} waits for its claim ${name} to be deleted, and then gets a new one.`;
      explain(message);
      context.reportWait(Claims, () => [claim]);
      events.warning(StatefulSets, set, 'FailedCreate', message);
      return false;
    }
    if (claim) continue;

    const { labels, annotations, finalizers, ownerReferences } = metadata ?? {};
    const base = { namespace, name, annotations, finalizers, ownerReferences };
    const owners = ownersFor({ metadata: { ...base, uid: '', resourceVersion: '' } }, slot);
    const draft = {
      metadata: {
        ...base,
        labels: { ...labels, ...set.spec?.selector.matchLabels },
        ownerReferences: owners,
      },
      spec,
    };
    try {
      await api.create(PersistentVolumeClaims, draft, { answer: Claims });
    } catch (error) {
      if (!hasReason(error, 'AlreadyExists') && !hasReason(error, 'NamespaceTerminating')) {
        const message = `create Claim ${name} for Pod ${pod} in StatefulSet ${set.metadata.name} failed error: ${messageOf(error)}`;
        events.warning(StatefulSets, set, 'FailedCreate', message);
      }
      throw error;
    }
    const message = `create Claim ${name} Pod ${pod} in StatefulSet ${set.metadata.name} success`;
    events.normal(StatefulSets, set, 'SuccessfulCreate', message);
  }
  return true;
}

/** Gives every claim of a set the owners that its retention policy calls for, and resolves to whether all have them. */
export async function applyRetention(
  { set, pods }: Replicas,
  mayScaleDown: boolean,
  context: Context,
): Promise<boolean> {
  const { api, events, related } = context;
  const slotOf = ({ metadata }: KubeObject): Slot => {
    const ordinal = splitName(metadata.name)?.ordinal ?? -1;
    return { set, ordinal, pod: pods.get(ordinal), mayScaleDown };
  };
  const isWrong = (claim: KubeObject): boolean =>
    !isTerminating(claim) &&
    !deepEqual(ownersFor(claim, slotOf(claim)), claim.metadata.ownerReferences ?? []);

  for (const claim of related.claims) {
    if (!isPolicyIgnored(claim, slotOf(claim))) continue;
    const message = `PersistentVolumeClaim ${claim.metadata.name} has another controller, so the retention policy is ignored for it`;
    events.warning(StatefulSets, set, 'ConflictingController', message);
  }
  const correct = async ({ metadata }: KubeObject): Promise<void> => {
    // The built-in role may update a claim but not patch it.
    const claim = await api.get(PersistentVolumeClaims, metadata);
    if (!claim || !isWrong(claim)) return;
    await assertCurrent(set, context);
    const ownerReferences = ownersFor(claim, slotOf(claim));
    try {
      await api.update(
        PersistentVolumeClaims,
        { ...claim, metadata: { ...claim.metadata, ownerReferences } },
        { answer: Claims },
      );
    } catch (error) {
      if (!hasReason(error, 'Conflict')) {
        const message = `update Claim ${metadata.name} in StatefulSet ${set.metadata.name} failed error: ${messageOf(error)}`;
        events.warning(StatefulSets, set, 'FailedUpdate', message);
      }
      throw error;
    }
  };
  return inBatches(api, related.claims.filter(isWrong), correct);
}

/**
 * An owner decides whether a claim is deleted. From a stale cache it would be given under a policy
 * that has been changed, or given back after the collector took it away to orphan the claim.
 */
async function assertCurrent(set: StatefulSet, { api }: Context): Promise<void> {
  const { metadata } = set;
  const live = await api.get(StatefulSets.select('metadata.generation'), metadata);
  if (isOvertaken(set, live)) {
    throw new Error(
      `StatefulSet ${metadata.name} has changed, so its claims keep their owners for now`,
    );
  }
}
