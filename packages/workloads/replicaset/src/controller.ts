import {
  adoptable,
  allow,
  byController,
  defineController,
  indexed,
  option,
  Pods,
  ReplicaSets,
  StatusPacer,
  subresource,
} from '@kcm/core';
import { CountedPods, followEarlyFailures } from '@kcm/pod-control';
import { reconcile } from './reconcile.js';
import { RankedPods } from './scale-down-order.js';

/** Keeps the number of pods that each ReplicaSet asks for. */
export const replicaSetController = defineController({
  name: 'replicaset-controller',
  aliases: ['replicaset'],
  queueName: 'replicaset',
  for: indexed(ReplicaSets, byController),
  related: { pods: adoptable(CountedPods) },
  watches: { ranked: indexed(RankedPods, byController) },
  options: {
    workers: option.integer(
      'concurrent-replicaset-syncs',
      5,
      'How many ReplicaSets are reconciled at a time.',
      { min: 1 },
    ),
    podDeletionCost: option.gate(
      'PodDeletionCost',
      true,
      'Scale down by the pod-deletion-cost annotation.',
    ),
    terminatingReplicas: option.gate(
      'DeploymentReplicaSetTerminatingReplicas',
      false,
      'Report status.terminatingReplicas.',
    ),
  },
  permissions: [
    allow(ReplicaSets, 'get'),
    allow(subresource(ReplicaSets, 'status'), 'update'),
    allow(subresource(ReplicaSets, 'finalizers'), 'update'),
    allow(Pods, 'create', 'delete', 'patch', 'list'),
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing pods.
  maxBackoffMs: 15_000,
  memory: () => new StatusPacer(),
  setup: ({ caches, clock }, queue) => ({
    failures: followEarlyFailures(caches.primary, caches.pods, clock),
    queue,
  }),
  reconcile,
});
