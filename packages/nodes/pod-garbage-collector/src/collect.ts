import { inParallel, isFinished, type Metrics, type Pass } from '@kcm/core';
import { failedStatus, isCollected, SweptPods, type Reason, type SweptPod } from './garbage.js';

export type Collect = (pods: readonly SweptPod[], reason: Reason, pass: Pass) => Promise<void>;

/** Returns a function that marks pods as failed and deletes them with no grace period. */
export function collector(metrics: Metrics): Collect {
  const labelNames = ['namespace', 'reason'] as const;
  const attempts = metrics.counter({
    name: 'pod_gc_collector_force_delete_pods_total',
    help: 'Pods that the pod garbage collector has tried to delete by force.',
    labelNames,
  });
  const errors = metrics.counter({
    name: 'pod_gc_collector_force_delete_pod_errors_total',
    help: 'Forced deletions of pods that failed.',
    labelNames,
  });

  return async (pods, reason, { api, now }) => {
    const due = pods.filter((pod) => !isCollected(pod));
    await inParallel(due, async (pod) => {
      const labels = { namespace: pod.metadata.namespace, reason };
      attempts.inc(labels);
      try {
        if (!isFinished(pod)) {
          // Only the version that was judged, so that a pod which has just succeeded is not failed.
          const options = { subresource: 'status', type: 'strategic', ifUnchanged: true } as const;
          await api.patch(SweptPods, pod, { status: failedStatus(pod, reason, now) }, options);
        }
        await api.delete(SweptPods, pod, { gracePeriodSeconds: 0 });
      } catch (error) {
        errors.inc(labels);
        throw error;
      }
    });
  };
}
