import { PersistentVolumeClaims, Quantity, type ObjectOf } from '@kcm/core';
import { Amounts, ONE } from '../amounts.js';
import { selectsClass, type Evaluator } from './evaluator.js';

const OLD_CLASS = 'volume.beta.kubernetes.io/storage-class';
const OF_CLASS = '.storageclass.storage.k8s.io/';

const view = PersistentVolumeClaims.select(
  `metadata.annotations[${OLD_CLASS}]`,
  'spec.storageClassName',
  'spec.volumeAttributesClassName',
  'spec.resources.requests',
  'status.allocatedResources',
  'status.currentVolumeAttributesClassName',
  'status.modifyVolumeStatus.targetVolumeAttributesClassName',
);

export const volumeClaims: Evaluator<ObjectOf<typeof view>> = {
  view,
  counts: (name) =>
    ['persistentvolumeclaims', 'requests.storage'].some(
      (one) => name === one || name.endsWith(OF_CLASS + one),
    ),
  chargeOf({ metadata, spec, status }) {
    // A request that is lowered after a failed expansion does not give back what was allocated.
    const sizes = Amounts.largestOf(spec?.resources?.requests, status?.allocatedResources);
    const size = inWholeBytes(sizes.of('storage'));
    const storageClass = metadata.annotations?.[OLD_CLASS] ?? spec?.storageClassName;
    const charge = new Amounts();
    for (const prefix of storageClass ? ['', storageClass + OF_CLASS] : ['']) {
      charge.set(`${prefix}persistentvolumeclaims`, ONE).set(`${prefix}requests.storage`, size);
    }
    return charge;
  },
  isInScope: ({ spec, status }, scope) =>
    scope.scopeName === 'VolumeAttributesClass' &&
    selectsClass(scope, [
      spec?.volumeAttributesClassName,
      status?.currentVolumeAttributesClassName,
      status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
    ]),
};

function inWholeBytes(size: Quantity): Quantity {
  if (size.nanos % ONE.nanos === 0n) return size;
  return Quantity.fromMillis((size.nanos / ONE.nanos + 1n) * 1000n, size);
}
