import {
  adoptable,
  allow,
  byController,
  controllerIn,
  controllerOf,
  defineController,
  Deployments,
  indexed,
  isFinished,
  keyOf,
  option,
  ReplicaSets,
  StatusPacer,
  StatusTurns,
  subresource,
} from '@kcm/core';
import { isRecreate } from './bounds.js';
import { PodPhases, type Memory } from './context.js';
import { reconcile } from './reconcile.js';
import { memoizedFingerprint } from './template.js';

/** Rolls out each Deployment's template through ReplicaSets. */
export const deploymentController = defineController({
  name: 'deployment-controller',
  aliases: ['deployment'],
  queueName: 'deployment',
  for: Deployments,
  related: { replicaSets: adoptable(ReplicaSets) },
  watches: { pods: indexed(PodPhases, byController) },
  options: {
    workers: option.integer(
      'concurrent-deployment-syncs',
      5,
      'How many Deployments are reconciled at a time.',
      { min: 1 },
    ),
    terminatingReplicas: option.gate(
      'DeploymentReplicaSetTerminatingReplicas',
      false,
      'Report status.terminatingReplicas.',
    ),
  },
  permissions: [
    allow(Deployments, 'get', 'update'),
    allow(subresource(Deployments, 'status'), 'update'),
    allow(subresource(Deployments, 'finalizers'), 'update'),
    allow(ReplicaSets, 'get', 'create', 'update', 'patch', 'delete'),
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing ReplicaSets.
  maxBackoffMs: 15_000,
  memory: (): Memory => ({ pacer: new StatusPacer() }),
  setup({ caches }, queue) {
    // Only Recreate looks at pods, and only for one that ends or leaves its ReplicaSet.
    caches.pods.onChange((pod, previous) => {
      if (!previous || isFinished(previous)) return;
      if (pod && !isFinished(pod) && controllerOf(pod)?.uid === controllerOf(previous)?.uid) return;
      const replicaSet = controllerIn(caches.replicaSets, previous);
      const deployment = replicaSet && controllerIn(caches.primary, replicaSet);
      if (deployment && isRecreate(deployment)) queue.add(keyOf(deployment.metadata));
    });
    return { queue, turns: new StatusTurns(), fingerprintOf: memoizedFingerprint() };
  },
  reconcile,
});
