import { PersistentVolumeClaims, PersistentVolumes, type Index, type ObjectOf } from '@kcm/core';

export const VolumeView = PersistentVolumes.select('spec.volumeAttributesClassName');

export const ClaimView = PersistentVolumeClaims.select(
  'spec.volumeAttributesClassName',
  'status.currentVolumeAttributesClassName',
  'status.modifyVolumeStatus.targetVolumeAttributesClassName',
);

export const classesOfVolume: Index<ObjectOf<typeof VolumeView>> = ({ spec }) =>
  spec?.volumeAttributesClassName ? [spec.volumeAttributesClassName] : [];

/** A claim that is changing its class uses the one it has, the one it is getting, and the one it asks for. */
export const classesOfClaim: Index<ObjectOf<typeof ClaimView>> = ({ spec, status }) => {
  const names = new Set([
    spec?.volumeAttributesClassName,
    status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
    status?.currentVolumeAttributesClassName,
  ]);
  return [...names].filter((name): name is string => !!name);
};
