import {
  allow,
  controllerIn,
  controllerOf,
  defineController,
  Deployments,
  isFinished,
  keyOf,
  ReplicaSets,
  StatusPacer,
  StatusTurns,
  subresource,
} from '@kcm/core';
import { isRecreate } from './bounds.js';
import { options, related, watches, type Memory } from './context.js';
import { reconcile } from './reconcile.js';
import { memoizedFingerprint } from './template.js';

/** Rolls out each Deployment's template through ReplicaSets. */
export const deploymentController = defineController({
  name: 'deployment-controller',
  aliases: ['deployment'],
  queueName: 'deployment',
  for: Deployments,
  related,
  watches,
  options,
  permissions: [
    allow(Deployments, 'get', 'update'),
    allow(subresource(Deployments, 'status'), 'update'),
    allow(subresource(Deployments, 'finalizers'), 'update'),
    allow(ReplicaSets, 'get', 'create', 'update', 'patch', 'delete'),
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing ReplicaSets.
  maxBackoffMs: 15_000,
  memory: (): Memory => ({ pacer: new StatusPacer() }),
  setup: () => ({ turns: new StatusTurns(), fingerprintOf: memoizedFingerprint() }),
  triggers: ({ caches }) => ({
    // Only Recreate looks at pods, and only for one that ends or leaves its ReplicaSet.
    pods: {
      when: (pod, previous) =>
        !!previous &&
        !isFinished(previous) &&
        (!pod || isFinished(pod) || controllerOf(pod)?.uid !== controllerOf(previous)?.uid),
      keys(pod) {
        const replicaSet = controllerIn(caches.replicaSets, pod);
        const deployment = replicaSet && controllerIn(caches.primary, replicaSet);
        return deployment && isRecreate(deployment) ? [keyOf(deployment.metadata)] : [];
      },
    },
  }),
  reconcile,
});
