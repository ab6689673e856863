import {
  conditionOf,
  formatDuration,
  isFinished,
  isTerminating,
  on,
  parseKey,
  Pods,
  timestamp,
  type Cache,
  type ObjectOf,
  type QueueSpec,
} from '@kcm/core';
import { DELETION_TIMEOUT_MS } from './pods.js';

const type = 'DisruptionTarget';

export const MarkedPods = Pods.select(
  'status.phase',
  'status.conditions[type=DisruptionTarget].type',
  'status.conditions[type=DisruptionTarget].status',
  'status.conditions[type=DisruptionTarget].reason',
  'status.conditions[type=DisruptionTarget].lastTransitionTime',
);
type MarkedPod = ObjectOf<typeof MarkedPods>;
/** A patch needs the condition's place among them all. */
const PodConditions = Pods.select('metadata.generation', 'status.phase', 'status.conditions');

/** When a pod that was marked for a deletion that has not come should lose the mark, if ever. */
export function staleAt(pod: MarkedPod | undefined): number | undefined {
  const condition = pod && !isTerminating(pod) && !isFinished(pod) && conditionOf(pod, type);
  // The kubelet stops such a pod without deleting it, and may take its whole grace period.
  if (!condition || condition.status !== 'True' || condition.reason === 'TerminationByKubelet') {
    return undefined;
  }
  return (Date.parse(condition.lastTransitionTime ?? '') || 0) + DELETION_TIMEOUT_MS;
}

/** Withdraws `DisruptionTarget` from pods whose disruption did not happen. */
export function staleConditions(pods: Cache<MarkedPod>): QueueSpec {
  return {
    name: 'stale_pod_disruption',
    for: Pods,
    workers: 1,
    triggers: [on(pods, { when: (pod) => staleAt(pod) !== undefined })],
    isGone: (key) => staleAt(pods.get(parseKey(key))) === undefined,
    async reconcile(key, { api, now, explain, requeueAfter }) {
      const dueAt = staleAt(pods.get(parseKey(key)));
      if (dueAt === undefined) return;
      if (dueAt > now) {
        explain(`It loses ${type} unless it is deleted within ${formatDuration(dueAt - now)}.`);
        requeueAfter(dueAt - now);
        return;
      }
      const pod = await api.lookUp(PodConditions, parseKey(key));
      if (!pod || (staleAt(pod) ?? Infinity) > now) return;
      explain(`It was not deleted after all, so ${type} is withdrawn.`);
      const conditions = pod.status?.conditions ?? [];
      const index = conditions.findIndex((condition) => condition.type === type);
      const path = `/status/conditions/${index}`;
      const observedGeneration = pod.metadata.generation;
      const value = {
        type,
        status: 'False',
        lastTransitionTime: timestamp(now),
        observedGeneration,
      };
      await api.jsonPatch(
        MarkedPods,
        pod,
        [
          { op: 'test', path: '/metadata/deletionTimestamp', value: undefined },
          { op: 'test', path: `${path}/type`, value: type },
          { op: 'test', path: `${path}/reason`, value: conditions[index]?.reason },
          {
            op: 'test',
            path: `${path}/lastTransitionTime`,
            value: conditions[index]?.lastTransitionTime,
          },
          { op: 'replace', path, value },
        ],
        { subresource: 'status' },
      );
    },
  };
}
