import {
  allow,
  defineCustomController,
  Events,
  indexed,
  narrowed,
  on,
  own,
  parseKey,
  keyOf,
  PersistentVolumeClaims,
  PersistentVolumes,
  Quantity,
  StorageClasses,
  type Client,
  type Controller,
  type Index,
  type ObjectOf,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '@kcm/core';
import { DRIVER } from './provisioner.js';

const NAME = 'envtest';
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
/** Time for a test that makes its claim first to make the volume too. */
const GRACE_MS = 1000;

const Refusals = Events.select(
  'involvedObject.uid',
  'involvedObject.namespace',
  'involvedObject.name',
);
const bySubject: Index<ObjectOf<typeof Refusals>> = ({ involvedObject }) => [
  involvedObject.uid ?? '',
];

/** Makes the StorageClass `envtest`, unless it is there. It is never marked beside another default. */
export async function ensureClass(client: Client, isMarked: boolean): Promise<void> {
  const { items } = await client.list(StorageClasses);
  const marks =
    isMarked && !items.some(({ metadata }) => own(metadata.annotations, IS_DEFAULT) === 'true');
  if (!marks && items.some(({ metadata }) => metadata.name === NAME)) return;
  const { apiVersion, kind } = StorageClasses;
  const metadata = { name: NAME, annotations: marks ? { [IS_DEFAULT]: 'true' } : undefined };
  const body = { apiVersion, kind, metadata, provisioner: DRIVER, allowVolumeExpansion: true };
  await client.patch(StorageClasses, metadata, body, { type: 'apply' });
}

/**
 * Gives the class `envtest` to a claim that names none, once a binder has found nothing for it. The
 * apiserver would put a marked default on every new claim, which then fits none of a test's classless volumes.
 */
export const simulatedDefaultClass: Controller = defineCustomController({
  name: 'simulated-default-class',
  eventSource: false,
  permissions: [allow(PersistentVolumeClaims, 'patch')],
  watches: {
    claims: PersistentVolumeClaims,
    volumes: PersistentVolumes,
    refusals: indexed(narrowed(Refusals, { fieldSelector: 'reason=FailedBinding' }), bySubject),
  },
  start({ caches: { claims, volumes, refusals }, queue }) {
    queue({
      name: 'simulated-default-class',
      maxBackoffMs: 1000,
      triggers: [
        on(claims),
        on(refusals, { keys: ({ involvedObject }) => [keyOf({ name: '', ...involvedObject })] }),
      ],
      async reconcile(key, { api, hasWaited }) {
        const claim = claims.get(parseKey(key));
        if (!claim || claim.spec?.volumeName || claim.spec?.storageClassName !== undefined) return;
        const { uid } = claim.metadata;
        if (refusals.count(bySubject, uid) === 0 || !hasWaited(uid, GRACE_MS)) return;
        // Go's binder sees a late volume only at its next sweep.
        if (volumes.list().some((volume) => mayServe(volume, claim))) return;
        const spec = { storageClassName: NAME };
        await api.patch(PersistentVolumeClaims, claim, { spec }, { ifUnchanged: true });
      },
    });
  },
});

function mayServe({ spec }: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  const { accessModes = [], resources, volumeMode } = claim.spec ?? {};
  const size = Quantity.parse(resources?.requests?.storage ?? 0);
  return (
    !spec?.storageClassName &&
    !spec?.claimRef &&
    spec?.volumeMode === volumeMode &&
    accessModes.every((mode) => spec?.accessModes?.includes(mode)) &&
    Quantity.parse(spec?.capacity?.storage ?? 0).compare(size) >= 0
  );
}
