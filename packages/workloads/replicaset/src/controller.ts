import { option, ReplicaSets } from '@kcm/core';
import { defineReplicaController, podDeletionCost } from '@kcm/replica-control';

/** Keeps the number of pods that each ReplicaSet asks for. */
export const replicaSetController = defineReplicaController(ReplicaSets, {
  name: 'replicaset-controller',
  aliases: ['replicaset'],
  queueName: 'replicaset',
  options: {
    workers: option.integer(
      'concurrent-replicaset-syncs',
      5,
      'How many ReplicaSets are reconciled at a time.',
      { min: 1 },
    ),
    podDeletionCost,
    terminatingReplicas: option.gate(
      'DeploymentReplicaSetTerminatingReplicas',
      false,
      'Report status.terminatingReplicas.',
    ),
  },
});
