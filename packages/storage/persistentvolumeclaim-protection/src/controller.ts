import {
  allow,
  defineController,
  PersistentVolumeClaims,
  Pods,
  referenced,
  referring,
  shareReads,
  type KubeObject,
} from '@kcm/core';
import { listOf, protect } from '@kcm/protection';
import { CachedPods, claimsNamedBy, LivePods, podOwning, uses } from './use.js';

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

  reconcile: (claim, context) =>
    protect(claim, context, {
      kind: PersistentVolumeClaims,
      finalizer: 'kubernetes.io/pvc-protection',
      reasonToKeep() {
        context.reportWait(Pods, () => context.related.users);
        return keptFor(context.related.users);
      },
      async liveReasonToKeep() {
        const { items } = await context.state.listPods(claim.metadata.namespace);
        return keptFor(items.filter((pod) => uses(pod, claim)));
      },
      reasonToRelease: 'No scheduled pod uses it, so it may go.',
    }),
});

function keptFor(pods: readonly KubeObject[]): string | undefined {
  if (pods.length === 0) return undefined;
  const names = listOf(pods.map(({ metadata }) => metadata.name));
  return `It is kept until these pods that use it are gone: ${names}.`;
}
