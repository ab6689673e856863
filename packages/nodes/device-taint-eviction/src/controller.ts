import {
  claimKeysOf,
  ClaimingPods,
  dynamicResourceAllocation,
  type ClaimingPod,
} from '@kcm/claim-consumers';
import {
  allow,
  defineController,
  DeviceClasses,
  DeviceTaintRules,
  keyOf,
  messageOf,
  option,
  Pods,
  ResourceClaims,
  ResourceSlices,
  subresource,
  type DeviceTaintRule,
  type EventRecorder,
} from '@kcm/core';
import {
  byAllocatedPool,
  byAllocatedScope,
  byPool,
  byScope,
  type AllocatedClaim,
} from './devices.js';
import type { Evaluate } from './due-taints.js';
import type { DeviceExpressions } from './expressions.js';
import { reconcile, related, watches, type State } from './reconcile.js';

/** Deletes the pods whose devices have a NoExecute taint that their claims do not tolerate. */
export const deviceTaintEvictionController = defineController({
  name: 'device-taint-eviction-controller',
  for: ClaimingPods,
  related,
  watches,
  options: {
    dynamicResourceAllocation,
    deviceTaints: option.gate('DRADeviceTaints', false, 'Evicts the users of tainted devices.'),
  },
  enabled: (gates) => gates.dynamicResourceAllocation && gates.deviceTaints,
  permissions: [
    allow(Pods, 'get', 'delete'),
    allow(subresource(Pods, 'status'), 'patch'),
    allow(ResourceClaims, 'get'),
    allow(ResourceSlices, 'get'),
    allow(DeviceTaintRules, 'get'),
    allow(DeviceClasses, 'get'),
  ],
  memory: () => ({ isPending: false }),
  setup: ({ metrics, events }): State => ({
    evaluate: evaluator(events),
    deletions: metrics.counter({
      name: 'device_taint_eviction_controller_pod_deletions_total',
      help: 'Pods that were deleted for a NoExecute taint of a device.',
    }),
    lateness: metrics.histogram({
      name: 'device_taint_eviction_controller_pod_deletion_duration_seconds',
      help: 'How long after it was due a pod was deleted.',
      buckets: [0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30, 60, 120, 180, 240],
    }),
  }),

  triggers({ caches: { primary: pods, claims, rules } }) {
    const usersOf = ({ metadata }: AllocatedClaim): string[] =>
      pods.by(claimKeysOf, keyOf(metadata)).map((pod) => keyOf(pod.metadata));
    const underRule = (rule: DeviceTaintRule): string[] =>
      byScope(rule).flatMap((scope) => claims.by(byAllocatedScope, scope).flatMap(usersOf));
    return {
      primary: { when: (pod?: ClaimingPod) => !pod || claimKeysOf(pod).length > 0 },
      slices: {
        keys: (slice) =>
          byPool(slice).flatMap((pool) => claims.by(byAllocatedPool, pool).flatMap(usersOf)),
      },
      rules: { keys: underRule },
      classes: {
        keys: ({ metadata }) =>
          rules
            .list()
            .filter(({ spec }) => spec.deviceSelector?.deviceClassName === metadata.name)
            .flatMap(underRule),
      },
    };
  },
  reconcile,
});

/** CEL is loaded when a rule first needs it. An expression that fails selects nothing. */
function evaluator(events: EventRecorder): Evaluate {
  let loading: Promise<DeviceExpressions> | undefined;
  return async (rule, expressions, driver, device) => {
    loading ??= import('./expressions.js').then((module) => new module.DeviceExpressions());
    const cel = await loading;
    try {
      return expressions.every((expression) => cel.matches(expression, driver, device));
    } catch (error) {
      const [problem = ''] = messageOf(error).split('\n');
      const message = `A selector cannot be evaluated, so the device is not tainted: ${problem}`;
      events.warning(DeviceTaintRules, rule, 'CELRuntimeError', message);
      return false;
    }
  };
}
