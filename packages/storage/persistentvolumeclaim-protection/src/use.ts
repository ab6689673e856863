import { controllerOf, keyOf, Pods, type KubeObject, type ObjectOf } from '@kcm/core';

const CACHED_FIELDS = [
  'metadata.deletionGracePeriodSeconds',
  'spec.nodeName',
  'spec.volumes.persistentVolumeClaim.claimName',
] as const;

/** Volume names differ from pod to pod and would cost memory, so only a live list has them. */
export const CachedPods = Pods.select(...CACHED_FIELDS);
export const LivePods = Pods.select(
  ...CACHED_FIELDS,
  'spec.volumes.name',
  'spec.volumes.ephemeral',
);

type CachedPod = ObjectOf<typeof CachedPods>;

/** The keys of the claims that a pod names. No kubelet starts an unscheduled pod on a deleted claim, so it has none. */
export function claimsNamedBy({ metadata: { namespace }, spec }: CachedPod): string[] {
  if (!spec?.nodeName) return [];
  return (spec.volumes ?? []).flatMap(({ persistentVolumeClaim: source }) =>
    source ? [keyOf({ namespace, name: source.claimName })] : [],
  );
}

/** The key of the pod that a claim was made for, if it is an ephemeral volume's. */
export function podOwning(claim: KubeObject): string[] {
  const owner = controllerOf(claim);
  const { namespace } = claim.metadata;
  return owner?.kind === 'Pod' ? [keyOf({ namespace, name: owner.name })] : [];
}

/** Whether a pod of the claim's namespace keeps it from going. A finished pod still does. */
export function uses(pod: ObjectOf<typeof LivePods>, claim: KubeObject): boolean {
  const { metadata, spec } = pod;
  if (claimsNamedBy(pod).includes(keyOf(claim.metadata))) return true;
  // A pod deleted in the foreground waits for the claims it owns, so they cannot wait for it.
  const isShutDown = metadata.deletionGracePeriodSeconds === 0;
  if (!spec?.nodeName || isShutDown || controllerOf(claim)?.uid !== metadata.uid) return false;
  return (spec.volumes ?? []).some(
    ({ name, ephemeral }) => ephemeral && `${metadata.name}-${name}` === claim.metadata.name,
  );
}
