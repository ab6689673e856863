import { controllerOf, keyOf, Pods, type KubeObject, type Model, type ObjectOf } from '@kcm/core';

export const ClaimingPods = Pods.select(
  'spec.nodeName',
  'spec.resourceClaims',
  'status.phase',
  'status.resourceClaimStatuses',
  'status.extendedResourceClaimStatus.resourceClaimName',
);
export type ClaimingPod = ObjectOf<typeof ClaimingPods>;

/** An entry of a claim's `status.reservedFor`. */
export type Consumer = Model<'V1ResourceClaimConsumerReference'>;

export function isPodConsumer({ apiGroup, resource }: Consumer): boolean {
  return !apiGroup && resource === 'pods';
}

export function isReservedFor(
  claim: { readonly status?: { readonly reservedFor?: readonly Consumer[] } },
  pod: KubeObject,
): boolean {
  return claim.status?.reservedFor?.some(({ uid }) => uid === pod.metadata.uid) ?? false;
}

/** The claims that a pod's spec names, which other pods may share. */
function namedBy({ spec }: ClaimingPod): string[] {
  return spec?.resourceClaims?.flatMap((one) => one.resourceClaimName ?? []) ?? [];
}

/** The claims that a pod's status records as made for it, from a template or by the scheduler. */
function madeFor({ status }: ClaimingPod): string[] {
  const records = [...(status?.resourceClaimStatuses ?? []), status?.extendedResourceClaimStatus];
  return records.flatMap((one) => one?.resourceClaimName ?? []);
}

export function claimKeysOf(pod: ClaimingPod): string[] {
  const { namespace } = pod.metadata;
  return [...new Set([...namedBy(pod), ...madeFor(pod)])].map((name) => keyOf({ namespace, name }));
}

/** A claim that has only taken the name of one that was made for the pod is not the pod's. */
export function usesClaim(pod: ClaimingPod, claim: KubeObject): boolean {
  const { name } = claim.metadata;
  if (namedBy(pod).includes(name)) return true;
  return madeFor(pod).includes(name) && controllerOf(claim)?.uid === pod.metadata.uid;
}
