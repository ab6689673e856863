import {
  allow,
  anything,
  defineController,
  keyOf,
  PodDisruptionBudgets,
  Pods,
  subresource,
  type KubeObject,
} from '@kcm/core';
import { related, watches } from './context.js';
import { reconcile } from './reconcile.js';
import { staleConditions } from './stale-conditions.js';
import { needsScale } from './status.js';

/** Keeps the status of each PodDisruptionBudget, by which the apiserver allows or refuses evictions. */
export const disruptionController = defineController({
  name: 'disruption-controller',
  aliases: ['disruption'],
  eventSource: 'controllermanager',
  queueName: 'disruption',
  for: PodDisruptionBudgets,
  related,
  watches,
  permissions: [
    allow(subresource(PodDisruptionBudgets, 'status'), 'update'),
    allow(subresource(anything, 'scale'), 'get'),
    allow(subresource(Pods, 'status'), 'patch'),
  ],
  memory: () => new Set<string>(),
  setup(term) {
    term.queue(staleConditions(term.caches.markedPods));
    return undefined;
  },
  triggers({ caches }) {
    // A workload that grows expects more pods, even if it cannot make them.
    const resized = {
      keys: ({ metadata }: KubeObject) =>
        caches.primary
          .list(metadata.namespace)
          .filter(needsScale)
          .map((budget) => keyOf(budget.metadata)),
    };
    return {
      deployments: resized,
      replicaSets: resized,
      replicationControllers: resized,
      statefulSets: resized,
    };
  },
  reconcile,
});
