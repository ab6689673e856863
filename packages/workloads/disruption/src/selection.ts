import { matchesSelector, PodDisruptionBudgets, type PodDisruptionBudget } from '@kcm/core';
import { selectedByBudget, type Context, type Progress } from './context.js';
import { SelectedPods } from './selected-pods.js';

/** Notes for each budget, by its uid, which of its pods change. */
export function followPods({ primary: budgets, pods }: Context['caches']): Map<string, Progress> {
  const all = new Map<string, Progress>();
  pods.onChange(
    (...versions) => {
      for (const pod of versions) {
        if (!pod) continue;
        for (const at of selectedByBudget.parentsOf(pod, budgets, PodDisruptionBudgets))
          all.get(budgets.get(at)?.metadata.uid ?? '')?.pods?.changed.add(pod.metadata.name);
      }
    },
    { keepsNothing: true, onlyWith: budgets },
  );
  return all;
}

/** Brings a budget's pods up to date with the cache. */
export function podsOf(
  budget: PodDisruptionBudget,
  progress: Progress,
  { pods: cache }: Context['caches'],
): SelectedPods {
  const { namespace, generation } = budget.metadata;
  if (!progress.pods || progress.generation !== generation) {
    progress.pods = new SelectedPods(selectedByBudget.of(budget, cache));
    progress.generation = generation;
  }
  const { pods } = progress;
  // After a list, the cache is ahead of its listeners. An eviction must not end while its pod still counts.
  for (const name of [...pods.changed, ...Object.keys(budget.status?.disruptedPods ?? {})]) {
    const pod = cache.get({ namespace, name });
    pods.set(
      name,
      pod && matchesSelector(budget.spec?.selector, pod.metadata.labels) ? pod : undefined,
    );
  }
  pods.changed.clear();
  return pods;
}
