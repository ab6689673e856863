import {
  indexed,
  isFinished,
  keyOf,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  StorageClasses,
  type CachesOf,
  type Index,
  type ObjectOf,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '@kcm/core';
import { claimKeyOf, claimsOf } from '@kcm/volume-sources';
import { classOf, isFree } from './matching/requirements.js';

/** An ephemeral volume's mode is there only to show that it is one. */
const PodView = Pods.select(
  'spec.nodeName',
  'spec.volumes.name?',
  'spec.volumes.persistentVolumeClaim.claimName',
  'spec.volumes.ephemeral.volumeClaimTemplate.spec.volumeMode',
  'status.phase',
);

export const livePodsByClaim: Index<ObjectOf<typeof PodView>> = (pod) =>
  isFinished(pod) ? [] : claimsOf(pod).map(keyOf);

export const volumesByClaim: Index<PersistentVolume> = (volume) => {
  const key = claimKeyOf(volume);
  return key ? [key] : [];
};

export const freeVolumesByLabel: Index<PersistentVolume> = (volume) =>
  isFree(volume) ? Object.entries(volume.metadata.labels ?? {}).map((pair) => pair.join('=')) : [];

export const claimsByVolume: Index<PersistentVolumeClaim> = ({ spec }) =>
  spec?.volumeName ? [spec.volumeName] : [];

export const unboundClaimsByClass: Index<PersistentVolumeClaim> = (claim) =>
  claim.spec?.volumeName ? [] : [classOf(claim)];

export const watches = {
  claims: indexed(PersistentVolumeClaims, claimsByVolume, unboundClaimsByClass),
  volumes: indexed(PersistentVolumes, volumesByClaim, freeVolumesByLabel),
  classes: StorageClasses,
  pods: indexed(PodView, livePodsByClaim),
};

export type Caches = CachesOf<typeof watches>;
