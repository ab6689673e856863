import {
  controllerOf,
  isFinished,
  isTerminating,
  keyOf,
  type Lookup,
  type ObjectName,
} from '@kcm/core';
import { inlineVolumeOf, persistentVolumeOf } from './sources.js';
import type { Claim, PersistentVolume, Pod } from './views.js';
import type { Volume } from './volume.js';

export interface Bindings {
  readonly claims: Lookup<Claim>;
  readonly persistentVolumes: Lookup<PersistentVolume>;
}

/** A claim that cannot be followed to its disk. */
export interface LooseEnd {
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

/** The claims that a pod names, and those that are made for its ephemeral volumes. */
export function claimsOf({ metadata, spec }: Pod): (ObjectName & { isEphemeral: boolean })[] {
  const { namespace } = metadata;
  return (spec?.volumes ?? []).flatMap(({ name: suffix, ephemeral, persistentVolumeClaim }) => {
    const name = ephemeral ? `${metadata.name}-${suffix}` : persistentVolumeClaim?.claimName;
    return name ? [{ namespace, name, isEphemeral: ephemeral !== undefined }] : [];
  });
}

export function inlineVolumesOf({ metadata, spec }: Pod): Volume[] {
  return (spec?.volumes ?? []).flatMap((sources) => inlineVolumeOf(metadata, sources) ?? []);
}

/** The key of the claim that a PersistentVolume is reserved for. */
export function claimKeyOf({ spec }: PersistentVolume): string | undefined {
  const { namespace, name } = spec?.claimRef ?? {};
  return name ? keyOf({ namespace, name }) : undefined;
}

/** The disks of a pod, and the claims behind which there may be more. */
export function resolve(
  pod: Pod,
  bindings: Bindings,
): { volumes: Volume[]; looseEnds: LooseEnd[] } {
  const volumes = inlineVolumesOf(pod);
  const looseEnds: LooseEnd[] = [];
  for (const claim of claimsOf(pod)) {
    const bound = follow(claim, claim.isEphemeral ? pod : undefined, bindings);
    if (typeof bound === 'string') looseEnds.push({ claim, reason: bound });
    else volumes.push(...[persistentVolumeOf(bound) ?? []].flat());
  }
  return { volumes, looseEnds };
}

/** The PersistentVolume that a claim is bound to, or the reason why there is none. */
export function follow(
  at: ObjectName,
  owner: Pod | undefined,
  { claims, persistentVolumes }: Bindings,
): PersistentVolume | string {
  const claim = claims.get(at);
  if (!claim) return 'does not exist';
  if (owner && controllerOf(claim)?.uid !== owner.metadata.uid) return 'was not made for this pod';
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
