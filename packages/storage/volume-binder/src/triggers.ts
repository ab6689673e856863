import { keyOf, on, type KubeObject, type Trigger } from '@kcm/core';
import { claimsOf } from '@kcm/volume-sources';
import { isDefault } from './claims/provisioning.js';
import { SCRUBBER_PREFIX } from './volumes/scrubber-pod.js';
import { claimsByVolume, unboundClaimsByClass, volumesByClaim, type Caches } from './watches.js';

const keysOf = (objects: readonly KubeObject[]): string[] =>
  objects.map(({ metadata }) => keyOf(metadata));

const scrubbedBy = ({ metadata: { name } }: KubeObject): string[] =>
  name.startsWith(SCRUBBER_PREFIX) ? [name.slice(SCRUBBER_PREFIX.length)] : [];

/** A free volume wakes no claim here: its own reconcile offers it to one. */
export function claimTriggers({ claims, volumes, classes, pods }: Caches): Trigger[] {
  return [
    on(claims),
    on(volumes, {
      atStart: false,
      keys: (volume) => [
        ...volumesByClaim(volume),
        ...keysOf(claims.by(claimsByVolume, volume.metadata.name)),
      ],
    }),
    on(classes, {
      atStart: false,
      keys: (one) =>
        [one.metadata.name, ...(isDefault(one) ? [''] : [])].flatMap((name) =>
          keysOf(claims.by(unboundClaimsByClass, name)),
        ),
    }),
    on(pods, {
      atStart: false,
      onlyWith: claims,
      keys: (pod) => [
        ...(pod.spec?.nodeName ? [] : claimsOf(pod).map(keyOf)),
        ...scrubbedBy(pod).flatMap((name) => keysOf(claims.by(claimsByVolume, name))),
      ],
    }),
  ];
}

export function volumeTriggers({ claims, volumes, pods }: Caches): Trigger[] {
  return [
    on(volumes),
    on(claims, {
      atStart: false,
      when: (current, previous) =>
        !current || !previous || current.spec?.volumeName !== previous.spec?.volumeName,
      keys: (claim) => [
        ...claimsByVolume(claim),
        ...keysOf(volumes.by(volumesByClaim, keyOf(claim.metadata))),
      ],
    }),
    on(pods, { atStart: false, onlyWith: volumes, keys: scrubbedBy }),
  ];
}
