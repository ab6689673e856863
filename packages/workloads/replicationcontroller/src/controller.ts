import { option, ReplicationControllers } from '@kcm/core';
import { defineReplicaController, podDeletionCost } from '@kcm/replica-control';

/** Keeps the number of pods that each ReplicationController asks for. */
export const replicationControllerController = defineReplicaController(ReplicationControllers, {
  name: 'replicationcontroller-controller',
  aliases: ['replicationcontroller'],
  serviceAccount: 'replication-controller',
  eventSource: 'replication-controller',
  queueName: 'replicationmanager',
  options: {
    workers: option.integer(
      'concurrent-rc-syncs',
      5,
      'How many ReplicationControllers are reconciled at a time.',
      { min: 1 },
    ),
    podDeletionCost,
  },
});
