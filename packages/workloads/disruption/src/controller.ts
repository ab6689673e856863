import {
  allow,
  anything,
  deepEqual,
  defineController,
  indexed,
  PodDisruptionBudgets,
  Pods,
  subresource,
  type KubeObject,
  type PodDisruptionBudget,
} from '@kcm/core';
import { related, watches } from './context.js';
import { reconcile } from './reconcile.js';
import { budgetsSizedBy, sizedByNamespace } from './resizing.js';
import { followPods } from './selection.js';
import { staleConditions } from './stale-conditions.js';

/** Keeps the status of each PodDisruptionBudget, by which the apiserver allows or refuses evictions. */
export const disruptionController = defineController({
  name: 'disruption-controller',
  aliases: ['disruption'],
  eventSource: 'controllermanager',
  queueName: 'disruption',
  for: indexed(PodDisruptionBudgets, sizedByNamespace),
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
    return followPods(term.caches);
  },
  triggers({ caches, state }) {
    // A workload that grows expects more pods, even if it cannot make them.
    const resized = { keys: (workload: KubeObject) => budgetsSizedBy(workload, caches) };
    return {
      // Our own status is no news.
      primary: {
        when: (budget?: PodDisruptionBudget, previous?: PodDisruptionBudget) =>
          !budget ||
          budget.metadata.generation !== previous?.metadata.generation ||
          !deepEqual(budget.status, state.get(budget.metadata.uid)?.status),
      },
      deployments: resized,
      replicaSets: resized,
      replicationControllers: resized,
      statefulSets: resized,
    };
  },
  onGone({ metadata }, { state }) {
    state.delete(metadata.uid);
  },
  reconcile,
});
