import {
  allow,
  controllerOf,
  defineController,
  keyOf,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
  subresource,
} from '@kcm/core';
import { followEarlyFailures } from '@kcm/pod-control';
import { revisionPermissions } from '@kcm/revision-history';
import { Memory, options, related } from './context.js';
import { splitName, stemKeysOf } from './identity.js';
import { reconcile } from './reconcile.js';

/** Gives each ordinal of a StatefulSet its pod and its claims, and updates them in order. */
export const statefulSetController = defineController({
  name: 'statefulset-controller',
  aliases: ['statefulset'],
  queueName: 'statefulset',
  for: StatefulSets,
  related,
  options,
  permissions: [
    allow(StatefulSets, 'get'),
    allow(subresource(StatefulSets, 'status'), 'update'),
    allow(subresource(StatefulSets, 'finalizers'), 'update'),
    allow(Pods, 'get', 'create', 'delete', 'patch'),
    allow(subresource(Pods, 'finalizers'), 'update'),
    // No claim is ever deleted here, but changing an object's owners takes the right to delete it.
    allow(PersistentVolumeClaims, 'get', 'create', 'update', 'delete'),
    revisionPermissions,
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing pods.
  maxBackoffMs: 15_000,
  memory: () => new Memory(),
  setup: ({ caches, clock }) => followEarlyFailures(caches.primary, caches.pods, clock),
  triggers: ({ caches }) => ({
    pods: {
      // A set also waits for a pod that is not its own, if that has the name of one of its ordinals.
      keys(pod) {
        const { namespace, name } = pod.metadata;
        const stem = splitName(name)?.stem;
        const isNamedAfterSet = stem !== undefined && caches.primary.get({ namespace, name: stem });
        const owner = controllerOf(pod);
        return [
          ...(isNamedAfterSet ? stemKeysOf(pod) : []),
          ...(owner?.kind === StatefulSets.kind ? [keyOf({ namespace, name: owner.name })] : []),
        ];
      },
    },
  }),
  reconcile,
});
