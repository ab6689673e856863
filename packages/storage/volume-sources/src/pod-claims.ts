import { controllerOf, keyOf, type KubeObject, type ObjectName } from '@kcm/core';

interface PodVolume {
  readonly name?: string;
  readonly ephemeral?: object;
  readonly persistentVolumeClaim?: { readonly claimName: string };
}

export interface ClaimName extends ObjectName {
  /** If so, a claim of this name counts only if it `isMadeFor` the pod. */
  readonly isEphemeral: boolean;
}

/** The claim that a pod's volume names, or that is made for it if it is ephemeral. */
export function claimOf(pod: ObjectName, volume: PodVolume): ClaimName | undefined {
  const isEphemeral = volume.ephemeral !== undefined;
  const name = isEphemeral
    ? `${pod.name}-${volume.name ?? ''}`
    : volume.persistentVolumeClaim?.claimName;
  return name ? { namespace: pod.namespace, name, isEphemeral } : undefined;
}

export function claimsOf(
  pod: KubeObject & { readonly spec?: { readonly volumes?: readonly PodVolume[] } },
): ClaimName[] {
  return (pod.spec?.volumes ?? []).flatMap((volume) => claimOf(pod.metadata, volume) ?? []);
}

/** The volume `b-c` of pod `a` and the volume `c` of pod `a-b` name the same claim. Only its owner may use it. */
export function isMadeFor(claim: KubeObject, pod: KubeObject): boolean {
  return controllerOf(claim)?.uid === pod.metadata.uid;
}

/** The key of the claim that a PersistentVolume is reserved for. */
export function claimKeyOf(volume: {
  readonly spec?: { readonly claimRef?: Partial<ObjectName> };
}): string | undefined {
  const { namespace, name } = volume.spec?.claimRef ?? {};
  return name ? keyOf({ namespace, name }) : undefined;
}
