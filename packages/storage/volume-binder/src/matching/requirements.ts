import {
  isTerminating,
  matchesSelector,
  Quantity,
  type LabelSelector,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '@kcm/core';
import { annotationOf, BETA_CLASS } from '../annotations.js';

/** What a claim asks for, or what a volume offers. */
export interface Properties {
  readonly storageClass: string;
  readonly volumeMode: string;
  readonly attributesClass: string;
  readonly accessModes: readonly string[];
  readonly size: Quantity;
}

export interface Request extends Properties {
  readonly selector?: LabelSelector;
}

export interface Offer extends Properties {
  readonly volume: PersistentVolume;
}

/** The ways in which a volume can fail a claim, in the order that events report them. */
const CHECKS = {
  deleted: (_request, { volume }) => !isTerminating(volume),
  size: (request, offer) => offer.size.compare(request.size) >= 0,
  storageClass: (request, offer) => offer.storageClass === request.storageClass,
  attributesClass: (request, offer) => offer.attributesClass === request.attributesClass,
  volumeMode: (request, offer) => offer.volumeMode === request.volumeMode,
  accessModes: (request, offer) => request.accessModes.every((m) => offer.accessModes.includes(m)),
  selector: ({ selector }, { volume }) =>
    !selector || matchesSelector(selector, volume.metadata.labels),
} satisfies Record<string, (request: Request, offer: Offer) => boolean>;

export type Mismatch = keyof typeof CHECKS;

const MISMATCHES = Object.keys(CHECKS) as Mismatch[];

export function fits(request: Request, offer: Offer): boolean {
  return MISMATCHES.every((check) => CHECKS[check](request, offer));
}

/** A volume that is reserved for the claim needs neither its class nor its labels. */
export function mismatches(request: Request, offer: Offer): Mismatch[] {
  const waived: Mismatch[] = offer.volume.spec?.claimRef ? ['storageClass', 'selector'] : [];
  return MISMATCHES.filter((check) => !waived.includes(check) && !CHECKS[check](request, offer));
}

/** The annotation that came before the field outranks it. */
export function classOf(object: PersistentVolume | PersistentVolumeClaim): string {
  return annotationOf(object, BETA_CLASS) ?? object.spec?.storageClassName ?? '';
}

/** A claim that names its volume has no use for a selector. */
export function requestOf(claim: PersistentVolumeClaim): Request {
  const { resources, selector, volumeName } = claim.spec ?? {};
  const properties = propertiesOf(claim, resources?.requests?.storage);
  return volumeName ? properties : { ...properties, selector };
}

export function offerOf(volume: PersistentVolume): Offer {
  return { ...propertiesOf(volume, volume.spec?.capacity?.storage), volume };
}

function propertiesOf(object: PersistentVolume | PersistentVolumeClaim, size = '0'): Properties {
  const {
    volumeMode = 'Filesystem',
    volumeAttributesClassName = '',
    accessModes,
  } = object.spec ?? {};
  return {
    storageClass: classOf(object),
    volumeMode,
    attributesClass: volumeAttributesClassName,
    accessModes: [...new Set(accessModes)].sort(),
    size: sizeOf(size),
  };
}

/** The apiserver stores `1e9999`, which is too large to work with. One such object must not stop the matching of others. */
function sizeOf(text: string): Quantity {
  try {
    return Quantity.parse(text);
  } catch {
    return Quantity.parse('1e99');
  }
}

/** Equal for a request and every free volume that could fit it. */
export function groupOf({ storageClass, volumeMode, attributesClass }: Properties): string {
  return `${volumeMode} ${attributesClass} ${storageClass}`;
}

/** Fewer access modes come first, which saves a volume that many nodes can share for a claim that needs it. */
export function byPreference(a: Offer, b: Offer): number {
  const [nameA, nameB] = [a.volume.metadata.name, b.volume.metadata.name];
  return (
    a.accessModes.length - b.accessModes.length ||
    a.size.compare(b.size) ||
    Number(nameA > nameB) - Number(nameA < nameB)
  );
}

export function isFree(volume: PersistentVolume): boolean {
  return !volume.spec?.claimRef && volume.status?.phase === 'Available' && !isTerminating(volume);
}

/** A reference without a uid stands for any claim of that name. */
export function isReservedFor(
  volume: PersistentVolume,
  { metadata }: PersistentVolumeClaim,
): boolean {
  const { namespace, name, uid } = volume.spec?.claimRef ?? {};
  return (
    name === metadata.name && namespace === metadata.namespace && (!uid || uid === metadata.uid)
  );
}
