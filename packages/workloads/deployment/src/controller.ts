import {
  allow,
  controllerIn,
  defineController,
  Deployments,
  keyOf,
  ReplicaSets,
  StatusPacer,
  StatusTurns,
  subresource,
} from '@kcm/core';
import { hasChosen, hasLeft, POD_REPLACEMENT } from '@kcm/pod-control';
import { isRecreate } from './bounds.js';
import { options, related, watches, type Memory } from './context.js';
import { reconcile } from './reconcile.js';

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
  setup: () => ({ turns: new StatusTurns() }),
  triggers: ({ caches }) => ({
    pods: {
      when: hasLeft,
      keys(pod) {
        const replicaSet = controllerIn(caches.replicaSets, pod);
        const deployment = replicaSet && controllerIn(caches.primary, replicaSet);
        const looksAtPods =
          deployment && (isRecreate(deployment) || hasChosen(deployment, POD_REPLACEMENT));
        return looksAtPods ? [keyOf(deployment.metadata)] : [];
      },
    },
  }),
  reconcile,
});
