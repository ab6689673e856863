import { own } from '@kcm/core';
import { claimKeyOf, MIGRATED } from '@kcm/volume-sources';
import type { CsiNode, Driver, Pod } from '../views.js';
import {
  persistentVolumesByVolume,
  podsByClaim,
  podsByInlineVolume,
  podsByNode,
  type Caches,
} from '../watches.js';
import { disksOf, follow, hasTerminated, mayLeadTo } from './pod-volumes.js';
import { persistentVolumeOf } from './sources.js';
import { csiIdentityOf, type Volume } from './volume.js';

/** A pod that needs a volume, and the volume as that pod describes it. */
export interface User {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly volume: Volume;
}

/** A driver with no CSIDriver object is taken to need attachments. */
export function needsAttaching(driver: Driver | undefined): boolean {
  return driver?.spec.attachRequired !== false;
}

/** Whether this is a CSI volume of a driver that does without attachments. */
export function skipsAttaching(volumeName: string, { drivers }: Caches): boolean {
  const name = csiIdentityOf(volumeName)?.driver;
  return name !== undefined && !needsAttaching(drivers.get({ name }));
}

/** Whether a node's kubelet hands Portworx volumes to their CSI driver. */
export function hasMigratedPortworx(csiNode: CsiNode | undefined): boolean {
  const plugins = own(
    csiNode?.metadata.annotations,
    'storage.alpha.kubernetes.io/migrated-plugins',
  );
  return plugins?.split(',').includes(MIGRATED.portworxVolume.plugin) ?? false;
}

/** The scheduled pods that need a volume attached. */
export function usersOf(volumeName: string, caches: Caches): User[] {
  if (skipsAttaching(volumeName, caches)) return [];
  const { pods, persistentVolumes } = caches;
  const users: User[] = [];
  const add = (pod: Pod, volume: Volume | undefined): void => {
    const nodeName = pod.spec?.nodeName;
    if (volume && nodeName && !hasTerminated(pod)) users.push({ pod, nodeName, volume });
  };
  for (const pod of pods.by(podsByInlineVolume, volumeName))
    add(pod, disksOf(pod).inline.get(volumeName));
  for (const persistentVolume of persistentVolumes.by(persistentVolumesByVolume, volumeName)) {
    const key = claimKeyOf(persistentVolume) ?? '';
    for (const pod of pods.by(podsByClaim, key)) {
      const claim = disksOf(pod).claims.get(key);
      const bound = claim && follow(claim, claim.isEphemeral ? pod : undefined, caches);
      if (typeof bound === 'object' && bound.metadata.uid === persistentVolume.metadata.uid)
        add(pod, persistentVolumeOf(bound));
    }
  }
  return users;
}

/** A pod on the node that may need the volume, through a claim or a source that cannot be followed. */
export function possibleUser(
  volumeName: string,
  nodeName: string,
  caches: Caches,
): Pod | undefined {
  const known = caches.persistentVolumes.by(persistentVolumesByVolume, volumeName);
  return caches.pods.by(podsByNode, nodeName).find((pod) => {
    if (hasTerminated(pod)) return false;
    const { claims, hasUnnamed } = disksOf(pod);
    if (known.length === 0 && hasUnnamed) return true;
    return [...claims.values()].some((claim) => {
      const bound = follow(claim, claim.isEphemeral ? pod : undefined, caches);
      if (typeof bound === 'string') return mayLeadTo(claim, known, caches);
      return known.length === 0 && persistentVolumeOf(bound)?.isUnnamed;
    });
  });
}
