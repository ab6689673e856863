import { isFinished, isTerminating, keyOf, type Lookup, type ObjectName } from '@kcm/core';
import { claimKeyOf, claimsOf, isMadeFor } from '@kcm/volume-sources';
import { perObject } from '../per-object.js';
import type { Claim, PersistentVolume, Pod } from '../views.js';
import { inlineVolumeOf, persistentVolumeOf } from './sources.js';
import type { Volume } from './volume.js';

export interface Bindings {
  readonly claims: Lookup<Claim>;
  readonly persistentVolumes: Lookup<PersistentVolume>;
}

/** A claim that cannot be followed to its disk. */
export interface UnresolvedClaim {
  readonly claim: ObjectName;
  /** Completes "The claim …". */
  readonly reason: string;
}

/** A deleted pod keeps its volumes for as long as any of its containers may run. */
export function hasTerminated(pod: Pod): boolean {
  if (isFinished(pod)) return true;
  if (!isTerminating(pod)) return false;
  const { containerStatuses, initContainerStatuses, ephemeralContainerStatuses } = pod.status ?? {};
  return [containerStatuses, initContainerStatuses, ephemeralContainerStatuses]
    .flatMap((statuses) => statuses ?? [])
    .every(({ state }) => state?.terminated ?? state?.waiting);
}

/** False for most pods. The cache has a name only for a claim or a disk. */
export function mayHaveDisks({ spec }: Pod): boolean {
  return spec?.volumes?.some(({ name }) => name) ?? false;
}

/** What a pod says about its disks, by volume name and by the key of a claim. */
export const disksOf = perObject((pod: Pod) => {
  const inline = (pod.spec?.volumes ?? []).flatMap(
    (one) => inlineVolumeOf(pod.metadata, one) ?? [],
  );
  // A claim that is named outright counts whoever owns it, so it comes last and wins.
  const claims = claimsOf(pod).sort((a, b) => Number(b.isEphemeral) - Number(a.isEphemeral));
  return {
    inline: new Map(inline.reverse().map((volume) => [volume.name, volume])),
    claims: new Map(claims.map((claim) => [keyOf(claim), claim])),
    hasUnnamed: inline.some(({ isUnnamed }) => isUnnamed),
  };
});

/** The disks of a pod, and the claims behind which there may be more. */
export function resolve(
  pod: Pod,
  bindings: Bindings,
): { volumes: Volume[]; unresolved: UnresolvedClaim[] } {
  const { inline, claims } = disksOf(pod);
  const volumes = [...inline.values()];
  const unresolved: UnresolvedClaim[] = [];
  for (const claim of claims.values()) {
    const bound = follow(claim, claim.isEphemeral ? pod : undefined, bindings);
    if (typeof bound === 'string') unresolved.push({ claim, reason: bound });
    else volumes.push(...[persistentVolumeOf(bound) ?? []].flat());
  }
  return { volumes, unresolved };
}

/** The PersistentVolume that a claim is bound to, or the reason why there is none. */
export function follow(
  at: ObjectName,
  owner: Pod | undefined,
  { claims, persistentVolumes }: Bindings,
): PersistentVolume | string {
  const claim = claims.get(at);
  if (!claim) return 'does not exist';
  if (owner && !isMadeFor(claim, owner)) return 'was not made for this pod';
  const name = claim.spec?.volumeName;
  if (!name || claim.status?.phase !== 'Bound') return 'is not bound';
  const bound = persistentVolumes.get({ name });
  if (!bound) return `is bound to PersistentVolume ${name}, which does not exist`;
  return bound.spec?.claimRef?.uid === claim.metadata.uid
    ? bound
    : `is bound to PersistentVolume ${name}, which does not point back to it`;
}

/**
 * Whether a claim that cannot be followed may stand for a certain disk. Unknown is not absent: what
 * is missing from a cache must not cost a running pod its volume.
 * @param known The PersistentVolumes that describe the disk.
 */
export function mayLeadTo(
  at: ObjectName,
  known: readonly PersistentVolume[],
  { claims, persistentVolumes }: Bindings,
): boolean {
  const claim = claims.get(at);
  const name = claim?.spec?.volumeName;
  if (known.length === 0) return !claim || (!!name && !persistentVolumes.get({ name }));
  return known.some((candidate) => {
    const reservedFor = claimKeyOf(candidate);
    return candidate.metadata.name === name || (reservedFor ? reservedFor === keyOf(at) : !claim);
  });
}
