import {
  deepEqual,
  Quantity,
  type Model,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '@kcm/core';
import {
  annotated,
  annotationOf,
  BIND_COMPLETED,
  BOUND_BY_CONTROLLER,
  PRE_RESIZE_CAPACITY,
} from '../annotations.js';
import { isReservedFor, mismatches, offerOf, requestOf } from '../matching/requirements.js';

/** Why a claim is not bound, as its event and `explain` say. */
export interface Obstacle {
  readonly phase: 'Pending' | 'Lost';
  readonly message: string;
  /** Absent if there is no event. */
  readonly event?: { readonly type: 'normal' | 'warning'; readonly reason: string };
}

export function warning(
  reason: string,
  message: string,
  phase: Obstacle['phase'] = 'Pending',
): Obstacle {
  return { phase, message, event: { type: 'warning', reason } };
}

export function hasBeenBound(claim: PersistentVolumeClaim): boolean {
  return annotationOf(claim, BIND_COMPLETED) !== undefined;
}

/** For a claim that names its volume or has had one: what keeps the two from being bound. */
export function obstacleTo(
  claim: PersistentVolumeClaim,
  volume: PersistentVolume | undefined,
): Obstacle | undefined {
  if (hasBeenBound(claim)) return lossOf(claim, volume);
  const name = JSON.stringify(claim.spec?.volumeName);
  if (!volume) return { phase: 'Pending', message: `waiting for the volume ${name} to be created` };
  if (isReservedFor(volume, claim)) return undefined;
  if (volume.spec?.claimRef)
    return warning('FailedBinding', `volume ${name} already bound to a different claim.`);
  const [mismatch] = mismatches(requestOf(claim), offerOf(volume));
  const causes = {
    deleted: `the volume is marked for deletion ${name}`,
    size: 'requested PV is too small',
    storageClass: 'storageClassName does not match',
    attributesClass: 'volumeAttributesClassName does not match',
    volumeMode: 'incompatible volumeMode',
    accessModes: 'incompatible accessMode',
    selector: 'selector does not match',
  };
  return (
    mismatch &&
    warning('VolumeMismatch', `Cannot bind to requested volume ${name}: ${causes[mismatch]}`)
  );
}

function lossOf(claim: PersistentVolumeClaim, volume?: PersistentVolume): Obstacle | undefined {
  if (!volume) {
    const what = claim.spec?.volumeName ? 'its' : 'reference to';
    const message = `Bound claim has lost ${what} PersistentVolume. Data on the volume is lost!`;
    return warning('ClaimLost', message, 'Lost');
  }
  const { claimRef } = volume.spec ?? {};
  if (!claimRef || claimRef.uid === claim.metadata.uid) return undefined;
  const message = 'Two claims are bound to the same volume, this one is bound incorrectly';
  return warning('ClaimMisbound', message, 'Lost');
}

export function claimRefTo({ metadata }: PersistentVolumeClaim): Model<'V1ObjectReference'> {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { kind: 'PersistentVolumeClaim', apiVersion: 'v1', namespace, name, uid, resourceVersion };
}

// Each step of a binding returns the same object if it has been done, so any half-way state can be finished.

export function volumeBoundTo(
  volume: PersistentVolume,
  claim: PersistentVolumeClaim,
): PersistentVolume {
  const isReserved = isReservedFor(volume, claim);
  if (isReserved && volume.spec?.claimRef?.uid) return volume;
  const marked = isReserved ? volume : annotated(volume, { [BOUND_BY_CONTROLLER]: 'yes' });
  return { ...marked, spec: { ...volume.spec, claimRef: claimRefTo(claim) } };
}

export function claimBoundTo(
  claim: PersistentVolumeClaim,
  volumeName: string,
): PersistentVolumeClaim {
  const completed = hasBeenBound(claim) ? claim : annotated(claim, { [BIND_COMPLETED]: 'yes' });
  if (claim.spec?.volumeName === volumeName) return completed;
  const marked = annotated(completed, { [BOUND_BY_CONTROLLER]: 'yes' });
  return { ...marked, spec: { ...claim.spec, volumeName } };
}

/** Once a claim is bound, its capacity and attributes class are the resizer's to change. */
export function claimInPhase(
  claim: PersistentVolumeClaim,
  phase: 'Pending' | 'Bound' | 'Lost',
  volume?: PersistentVolume,
): PersistentVolumeClaim {
  const { accessModes, volumeAttributesClassName } = volume?.spec ?? {};
  const before = claim.status;
  const status = {
    ...before,
    phase,
    accessModes,
    ...((!volume || before?.phase !== phase) && { capacity: volume && usableCapacityOf(volume) }),
    ...((!volume || before?.phase === 'Pending') && {
      currentVolumeAttributesClassName: volumeAttributesClassName,
    }),
  };
  return deepEqual(status, before) ? claim : { ...claim, status };
}

/** A claim that shows less than it asks for has kubelet finish an expansion that its predecessor began. */
function usableCapacityOf(volume: PersistentVolume): Readonly<Record<string, string>> | undefined {
  const { capacity } = volume.spec ?? {};
  const before = annotationOf(volume, PRE_RESIZE_CAPACITY);
  if (before === undefined) return capacity;
  try {
    return { ...capacity, storage: Quantity.parse(before).toString() };
  } catch {
    return capacity;
  }
}
