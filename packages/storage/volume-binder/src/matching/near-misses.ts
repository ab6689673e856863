import { formatSelector, type PersistentVolume, type PersistentVolumeClaim } from '@kcm/core';
import { claimKeyOf } from '@kcm/volume-sources';
import {
  byPreference,
  isReservedFor,
  mismatches,
  offerOf,
  requestOf,
  type Mismatch,
  type Offer,
  type Request,
} from './requirements.js';

const MOST_NAMED = 5;
const MOST_LACKS = 2;

/** Says which volumes came closest to fitting a claim, and what each lacks. */
export function nearMisses(
  claim: PersistentVolumeClaim,
  volumes: readonly PersistentVolume[],
): string[] {
  const request = requestOf(claim);
  return volumes
    .filter((volume) => volume.status?.phase !== 'Bound')
    .map(offerOf)
    .map((offer) => {
      const lacks = mismatches(request, offer).map((one) => describe(one, request, offer));
      return { offer, lacks: [...lacks, ...whyTaken(offer.volume, claim)] };
    })
    .filter(({ lacks }) => lacks.length > 0 && lacks.length <= MOST_LACKS)
    .sort((a, b) => a.lacks.length - b.lacks.length || byPreference(a.offer, b.offer))
    .slice(0, MOST_NAMED)
    .map(({ offer, lacks }) => `Volume ${offer.volume.metadata.name} ${lacks.join(', and ')}.`);
}

function whyTaken(volume: PersistentVolume, claim: PersistentVolumeClaim): string[] {
  if (!volume.spec?.claimRef || isReservedFor(volume, claim)) return [];
  const key = claimKeyOf(volume) ?? 'without a name';
  return volume.spec.claimRef.uid && volume.status?.phase !== 'Available'
    ? [`is ${volume.status?.phase ?? 'Pending'}, with a claimRef to the claim ${key}`]
    : [`is reserved for the claim ${key}`];
}

function describe(mismatch: Mismatch, request: Request, offer: Offer): string {
  const differs = (
    what: string,
    field: 'storageClass' | 'attributesClass' | 'volumeMode',
  ): string =>
    `has the ${what} ${JSON.stringify(offer[field])}, not ${JSON.stringify(request[field])}`;
  switch (mismatch) {
    case 'deleted':
      return 'is being deleted';
    case 'size':
      return `holds ${offer.size.toString()}, less than ${request.size.toString()}`;
    case 'storageClass':
      return differs('class', mismatch);
    case 'attributesClass':
      return differs('attributes class', mismatch);
    case 'volumeMode':
      return differs('volume mode', mismatch);
    case 'accessModes':
      return `lacks ${request.accessModes.filter((one) => !offer.accessModes.includes(one)).join()}`;
    case 'selector':
      return `does not match the selector ${formatSelector(request.selector ?? {})}`;
  }
}
