// A scarce thing is given once.
import type { Judge } from '../promises.js';
import { is, nameOf, type Stored } from '../world.js';

/** Every volume in the workload has a single writer. */
export const sharedAttachment: Judge = (change, world) => {
  if (is('VolumeAttachment', change) && !change.before) {
    const volumeOf = ({ spec }: Stored<'VolumeAttachment'>) => spec.source.persistentVolumeName;
    const volume = volumeOf(change.object);
    const count = world.all('VolumeAttachment').filter((one) => volumeOf(one) === volume).length;
    return count > 1 ? `puts ${volume} on two nodes` : undefined;
  }
  if (!is('Node', change)) return;
  const listedBy = (node?: Stored<'Node'>) =>
    (node?.status?.volumesAttached ?? []).map(({ name }) => name);
  const twice = listedBy(change.after)
    .filter((volume) => !listedBy(change.before).includes(volume))
    .find((volume) => world.all('Node').filter((one) => listedBy(one).includes(volume)).length > 1);
  if (twice) return `puts ${twice} on two nodes`;
};

/** The ranges are all of one size, so two overlap only if they are equal. */
export const sharedRange: Judge = (change, world) => {
  if (!is('Node', change) || change.before?.spec?.podCIDR) return;
  const range = change.after?.spec?.podCIDR;
  const other = world
    .all('Node')
    .find((node) => range && node !== change.after && node.spec?.podCIDR === range);
  if (other) return `gets the range ${range}, which ${nameOf(other)} has`;
};

export const sharedVolume: Judge = (change, world) => {
  if (is('PersistentVolume', change) && change.after) {
    const [was, now] = [change.before, change.after].map((one) => one?.spec?.claimRef?.uid);
    const claim = was === now ? undefined : world.get<'PersistentVolumeClaim'>(was);
    // A claim that took another volume has no more need of this one.
    const isNeeded =
      (claim?.spec?.volumeName ?? change.after.metadata.name) === change.after.metadata.name;
    return claim && isNeeded ? `is taken from ${nameOf(claim)}` : undefined;
  }
  if (!is('PersistentVolumeClaim', change) || !change.before) return;
  const name = change.after?.spec?.volumeName;
  if (!name || change.before.spec?.volumeName) return;
  const other = world
    .all('PersistentVolumeClaim')
    .find((claim) => claim !== change.after && claim.spec?.volumeName === name);
  if (other) return `gets the volume ${name}, which ${nameOf(other)} has`;
};

export const earlyRelease: Judge = (change, world) => {
  if (!is('PersistentVolume', change) || change.before?.status?.phase === 'Released') return;
  const { after } = change;
  if (after?.status?.phase !== 'Released') return;
  const claim = world.get<'PersistentVolumeClaim'>(after.spec?.claimRef?.uid);
  if (!claim || (claim.spec?.volumeName ?? after.metadata.name) !== after.metadata.name) return;
  return `is released, though ${nameOf(claim)} exists`;
};
