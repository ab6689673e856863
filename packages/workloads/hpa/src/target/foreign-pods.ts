import { controllerOf, type KubeObject, type Lookup, type View } from '@kcm/core';
import { isLeaving, type ScaledPod } from '../replicas/pods.js';

const MOST_NAMED = 5;
/** The kinds whose pods are known to be their own, or their ReplicaSets'. */
const POD_OWNERS = [
  'deployments.apps',
  'replicasets.apps',
  'statefulsets.apps',
  'replicationcontrollers',
];

/** Names the pods that count towards a target's metrics without being its own, if there are any. */
export function describeForeignPods(
  resource: Pick<View, 'id' | 'kind'>,
  target: KubeObject,
  pods: readonly ScaledPod[],
  replicaSets: Pick<Lookup<KubeObject>, 'get'>,
): string | undefined {
  const { uid, namespace, name } = target.metadata;
  /** `undefined` while the cache cannot tell. */
  const belongs = (pod: ScaledPod): boolean | undefined => {
    const owner = controllerOf(pod);
    if (owner?.uid === uid || owner?.kind !== 'ReplicaSet') return owner?.uid === uid;
    const replicaSet = replicaSets.get({ namespace, name: owner.name });
    if (replicaSet?.metadata.uid !== owner.uid) return undefined;
    return controllerOf(replicaSet)?.uid === uid;
  };
  // A custom resource may run its pods through objects that we cannot follow.
  if (!POD_OWNERS.includes(resource.id) && !pods.some(belongs)) return undefined;
  const foreignPods = pods.filter((pod) => !isLeaving(pod) && belongs(pod) === false);
  if (foreignPods.length === 0) return undefined;
  const named = foreignPods.slice(0, MOST_NAMED).map((pod) => {
    const owner = controllerOf(pod);
    return `${pod.metadata.name} (${owner ? `${owner.kind} ${owner.name}` : 'no owner'})`;
  });
  const more =
    foreignPods.length > MOST_NAMED ? ` and ${foreignPods.length - MOST_NAMED} more` : '';
  return `the selector of ${resource.kind} ${name} also matches pods that are not its own, and they count towards its metrics: ${named.join(', ')}${more}`;
}
