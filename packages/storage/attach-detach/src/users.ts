import { own } from '@kcm/core';
import { PORTWORX } from './migration.js';
import { claimKeyOf, hasTerminated, mayLeadTo, resolve } from './pod-volumes.js';
import type { CsiNode, Driver, Pod } from './views.js';
import { csiIdentityOf, type Volume } from './volume.js';
import {
  persistentVolumesByVolume,
  podsByClaim,
  podsByInlineVolume,
  podsByNode,
  type Caches,
} from './watches.js';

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
  return plugins?.split(',').includes(PORTWORX.plugin) ?? false;
}

/** The scheduled pods that need a volume attached. */
export function usersOf(volumeName: string, caches: Caches): User[] {
  if (skipsAttaching(volumeName, caches)) return [];
  const { pods, persistentVolumes } = caches;
  const claimants = persistentVolumes
    .by(persistentVolumesByVolume, volumeName)
    .flatMap((persistentVolume) => pods.by(podsByClaim, claimKeyOf(persistentVolume) ?? ''));
  return [...new Set([...claimants, ...pods.by(podsByInlineVolume, volumeName)])].flatMap((pod) => {
    const nodeName = pod.spec?.nodeName;
    if (!nodeName || hasTerminated(pod)) return [];
    return resolve(pod, caches)
      .volumes.filter(({ name }) => name === volumeName)
      .map((volume) => ({ pod, nodeName, volume }));
  });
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
    const { volumes, looseEnds } = resolve(pod, caches);
    if (known.length === 0 && volumes.some(({ isUnnamed }) => isUnnamed)) return true;
    return looseEnds.some(({ claim }) => mayLeadTo(claim, known, caches));
  });
}
