import {
  isFinished,
  isReady,
  matchesSelector,
  PodDisruptionBudgets,
  Pods,
  timestamp,
  type DeleteOptions,
  type Pod,
  type PodDisruptionBudget,
} from '@kcm/core';
import { merged } from './patches.js';
import { conflict, Refusal } from './refusal.js';
import { checkPreconditions, type Registry } from './registry.js';
import type { ApiObject } from './store.js';

export interface Binding {
  readonly metadata: { readonly uid?: string };
  readonly target: { readonly name: string };
}

export function bind({ store }: Registry, pod: ApiObject, { metadata, target }: Binding): void {
  checkPreconditions(pod, { uid: metadata.uid });
  if (pod.spec?.nodeName || pod.metadata.deletionTimestamp) {
    throw conflict(pod.metadata.name, 'it is assigned to a node or being deleted');
  }
  const bound = { ...pod, spec: { ...pod.spec, nodeName: target.name } };
  store.put(Pods, withCondition(bound, { type: 'PodScheduled' }));
}

export function evict(registry: Registry, pod: ApiObject, options: DeleteOptions = {}): void {
  chargeBudget(registry, pod as Pod);
  checkPreconditions(pod, options.preconditions);
  const condition = { type: 'DisruptionTarget', reason: 'EvictionByEvictionAPI' };
  const marked = registry.update(Pods, pod, withCondition(pod, condition), 'status');
  registry.delete(Pods, marked, options);
}

function chargeBudget({ store }: Registry, pod: Pod): void {
  const { namespace, name, labels, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp || isFinished(pod) || pod.status?.phase === 'Pending') return;
  const budgets = store.list(PodDisruptionBudgets, namespace) as PodDisruptionBudget[];
  const budget = budgets.find(({ spec }) => matchesSelector(spec?.selector, labels));
  if (!budget?.status) return;
  const { currentHealthy, desiredHealthy, disruptionsAllowed } = budget.status;
  if (!isReady(pod) && currentHealthy >= desiredHealthy && desiredHealthy > 0) return;
  if (budget.status.observedGeneration !== budget.metadata.generation || disruptionsAllowed <= 0) {
    throw new Refusal(429, 'TooManyRequests', "it would violate the pod's disruption budget", {
      causes: [{ reason: 'DisruptionBudget' }],
    });
  }
  const disruptedPods = { [name]: timestamp(Date.now()) };
  const status = { disruptionsAllowed: disruptionsAllowed - 1, disruptedPods };
  store.put(PodDisruptionBudgets, merged(budget, { status }) as ApiObject);
}

function withCondition(pod: ApiObject, condition: object): ApiObject {
  const conditions = [{ ...condition, status: 'True', lastTransitionTime: timestamp(Date.now()) }];
  return merged(pod, { status: { conditions } }, true) as ApiObject;
}
