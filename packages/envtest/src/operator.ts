import type { ManagerOptions } from '@kcm/core';
import { operatorManifests, operatorOptions, type Operator } from '@kcm/core/operator';
import type { ClusterHandle } from './cluster-handle.js';
import type { Running } from './run.js';

/** An operator that runs in this process, as its manifests install it. */
export interface RunningOperator extends Running {
  /** The namespace of its account and its Lease. */
  readonly namespace: string;
  /** The path of a kubeconfig for its account. */
  readonly kubeconfig: string;
}

export interface RunOperatorOptions extends Omit<
  ManagerOptions,
  'kubeconfig' | 'leaderElection' | 'useServiceAccountCredentials'
> {
  /** Where to install it. Default: a new namespace. */
  readonly namespace?: string;
}

export async function runOperator(
  cluster: ClusterHandle,
  operator: Operator,
  { namespace: given, ...options }: RunOperatorOptions,
): Promise<RunningOperator> {
  const { name, controllers } = operator;
  const { namespaces, labelSelector } = options;
  const namespace = given ?? (await cluster.namespace('operator'));
  await cluster.apply(operatorManifests(operator, { namespace, namespaces, labelSelector }));
  const { kubeconfig } = await cluster.user(`system:serviceaccount:${namespace}:${name}`, [
    'system:serviceaccounts',
    `system:serviceaccounts:${namespace}`,
  ]);
  const running = await cluster.run(
    controllers,
    operatorOptions(operator, {
      ...options,
      kubeconfig,
      leaderElection: { namespace, name },
      useServiceAccountCredentials: false,
    }),
  );
  return { ...running, namespace, kubeconfig };
}
