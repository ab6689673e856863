import { allow, DaemonSets, defineController, indexed, Pods, subresource } from '@kcm/core';
import { revisionPermissions } from '@kcm/revision-history';
import { options, pods, related, watches } from './context.js';
import { followChanges } from './progress.js';
import { reconcile } from './reconcile.js';

/** Keeps one pod of each DaemonSet on every node that is eligible for it. */
export const daemonSetController = defineController({
  name: 'daemonset-controller',
  aliases: ['daemonset'],
  serviceAccount: 'daemon-set-controller',
  queueName: 'daemonset',
  for: indexed(DaemonSets, ...pods.parentIndexes),
  related,
  watches,
  options,
  permissions: [
    allow(DaemonSets, 'get'),
    allow(subresource(DaemonSets, 'status'), 'update'),
    allow(subresource(DaemonSets, 'finalizers'), 'update'),
    allow(Pods, 'create', 'delete', 'patch', 'list'),
    revisionPermissions,
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing pods.
  maxBackoffMs: 15_000,
  setup: ({ caches }, queue) => followChanges(caches, queue),
  reconcile,
});
