import {
  byController,
  counted,
  isFinished,
  isTerminating,
  Pods,
  ReplicaSets,
  type Deployment,
  type KubeObject,
  type ReplicaSet,
} from '@kcm/core';
import { POD_REPLACEMENT } from '@kcm/pod-control';
import { isRecreate, sizeOf } from './bounds.js';
import type { Context } from './context.js';
import { isEmpty, membersOf, type Family } from './family.js';

/** The pods of a ReplicaSet that have not finished, even those that are terminating. */
export function livePodsOf(
  { metadata: { uid, namespace } }: ReplicaSet,
  { caches }: Context,
): KubeObject[] {
  const pods = caches.pods.by(byController, uid);
  return pods.filter((pod) => pod.metadata.namespace === namespace && !isFinished(pod));
}

/** Names what stands between a Deployment and a complete rollout. */
export function reportWaits(deployment: Deployment, family: Family, context: Context): void {
  const { current, old } = family;
  const isShort = (set: ReplicaSet): boolean =>
    (set.status?.availableReplicas ?? 0) !== sizeOf(set);
  if (!current || !old.every(isEmpty)) context.reportWait();
  context.reportWait(ReplicaSets, () => membersOf(family).filter(isShort));
  if (!isRecreate(deployment)) return;
  context.reportWait(Pods, () =>
    old.flatMap((set) => livePodsOf(set, context)).filter(isTerminating),
  );
}

/** Says why pods may be missing when terminating ones count. It is the ReplicaSets that hold them back. */
export function explainTerminating(family: Family, context: Context): void {
  const sets = membersOf(family);
  if (sets.every((set) => (set.status?.replicas ?? 0) >= sizeOf(set))) return;
  const leaving = sets.flatMap((set) => livePodsOf(set, context)).filter(isTerminating);
  if (!leaving[0]) return;
  context.explain(
    `${POD_REPLACEMENT} makes new pods wait for room, and ${counted(leaving.length, 'pod is', 'pods are')} still terminating, such as ${leaving[0].metadata.name}.`,
  );
}
