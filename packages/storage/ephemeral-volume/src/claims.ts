import {
  controllerReference,
  isFinished,
  isTerminating,
  keyOf,
  Pods,
  type Draft,
  type Index,
  type Model,
  type ObjectOf,
  type PersistentVolumeClaim,
} from '@kcm/core';
import { claimOf, claimsOf } from '@kcm/volume-sources';

/** The mode only shows that a volume is ephemeral. Templates are needed once, so they are read live. */
export const PodView = Pods.select(
  'spec.volumes.name?',
  'spec.volumes.ephemeral.volumeClaimTemplate.spec.volumeMode',
  'status.phase',
);
type Pod = ObjectOf<typeof PodView>;

/** The keys of the claims that a pod needs made. One that will never run again needs none. */
export const claimsNeededBy: Index<Pod> = (pod) =>
  isTerminating(pod) || isFinished(pod)
    ? []
    : claimsOf(pod)
        .filter((one) => one.isEphemeral)
        .map(keyOf);

/** The claim for an ephemeral volume. The pod owns it, so it is collected with the pod. */
export function claimFor(
  pod: Pod,
  volume: Model<'V1Volume'>,
): Draft<PersistentVolumeClaim> | undefined {
  const template = volume.ephemeral?.volumeClaimTemplate;
  if (!template) return undefined;
  const { namespace, name } = claimOf(pod.metadata, volume) ?? {};
  const { labels, annotations } = template.metadata ?? {};
  const ownerReferences = [controllerReference(Pods, pod)];
  return {
    metadata: { namespace, name, labels, annotations, ownerReferences },
    spec: template.spec,
  };
}
