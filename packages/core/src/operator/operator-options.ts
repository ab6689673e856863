import type { ManagerOptions } from '../manager/manager-options.js';
import { checkAccess } from './access.js';
import { checkOperator, operatorPermissions, type Operator } from './operator.js';

/**
 * The options with which `runOperator` starts its `Manager`, for a program that has a `main` of its
 * own: the operator's own identity, controller-runtime's metrics, and a check of its permissions.
 */
export function operatorOptions(operator: Operator, options: ManagerOptions = {}): ManagerOptions {
  checkOperator(operator);
  const { name, version, controllers } = operator;
  const lease = options.leaderElection && {
    name: options.leaderElection.name,
    namespace: options.leaderElection.namespace ?? 'kube-system',
  };
  return {
    userAgent: version ? `${name}/${version}` : name,
    fieldManager: name,
    reconcileMetrics: true,
    ...options,
    async onConnected(client, logger, signal) {
      const needed = operatorPermissions(controllers, options, lease);
      await checkAccess(needed, { client, logger, signal });
      await options.onConnected?.(client, logger, signal);
    },
  };
}
