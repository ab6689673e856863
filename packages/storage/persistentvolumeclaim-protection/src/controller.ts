import {
  addFinalizer,
  allow,
  defineController,
  hasFinalizer,
  isTerminating,
  PersistentVolumeClaims,
  Pods,
  referenced,
  referring,
  removeFinalizer,
  shareReads,
  type KubeObject,
} from '@kcm/core';
import { CachedPods, claimsNamedBy, LivePods, podOwning, uses } from './use.js';

const FINALIZER = 'kubernetes.io/pvc-protection';
/** A pod that only a live list saw may come and go in a gap of the watch, and wake nothing. */
const RECHECK_MS = 60_000;
const MOST_PODS_NAMED = 5;

/** Keeps a deleted PersistentVolumeClaim until no scheduled pod uses it. */
export const persistentVolumeClaimProtection = defineController({
  name: 'persistentvolumeclaim-protection-controller',
  aliases: ['pvc-protection'],
  serviceAccount: 'pvc-protection-controller',
  queueName: 'pvcprotection',
  eventSource: false,
  for: PersistentVolumeClaims,
  related: {
    users: referring(CachedPods, claimsNamedBy),
    owners: referenced(CachedPods, podOwning),
  },
  permissions: [allow(PersistentVolumeClaims, 'update'), allow(Pods, 'list')],

  setup: ({ reader }) => ({
    listPods: shareReads((namespace?: string) => reader.list(LivePods, { namespace })),
  }),

  async reconcile(claim, { related, state, api, explain }) {
    await addFinalizer(api, PersistentVolumeClaims, claim, FINALIZER);
    if (!isTerminating(claim) || !hasFinalizer(claim, FINALIZER)) return undefined;
    if (related.users.length > 0) {
      explain(keptFor(related.users));
      return undefined;
    }
    const { items } = await state.listPods(claim.metadata.namespace);
    const users = items.filter((pod) => uses(pod, claim));
    if (users.length > 0) {
      explain(keptFor(users));
      return { requeueAfterMs: RECHECK_MS };
    }
    explain('No scheduled pod uses it, so it may go.');
    await removeFinalizer(api, PersistentVolumeClaims, claim, FINALIZER);
    return undefined;
  },
});

function keptFor(pods: readonly KubeObject[]): string {
  const names = pods.slice(0, MOST_PODS_NAMED).map(({ metadata }) => metadata.name);
  const more = pods.length > names.length ? ` and ${pods.length - names.length} more` : '';
  return `It is kept until these pods that use it are gone: ${names.join(', ')}${more}.`;
}
