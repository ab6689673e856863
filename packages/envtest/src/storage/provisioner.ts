import {
  allow,
  anything,
  defineCustomController,
  isTerminating,
  keyOf,
  on,
  own,
  parseKey,
  PersistentVolumeClaims,
  PersistentVolumes,
  Quantity,
  StorageClasses,
  VolumeAttachments,
  type Api,
  type Controller,
  type Draft,
  type PersistentVolume,
  type PersistentVolumeClaim,
  type StorageClass,
  type VolumeAttachment,
} from '@kcm/core';
import type { Hindrances } from './hindrances.js';

export const DRIVER = 'csi.envtest.example';
const PROVISIONER = 'volume.kubernetes.io/storage-provisioner';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

/** Makes, grows and deletes the volumes of one driver, as a CSI external-provisioner and resizer would. */
export function simulatedProvisioner(hindrances: Hindrances): Controller {
  return defineCustomController({
    name: 'simulated-provisioner',
    eventSource: false,
    permissions: [allow(anything, 'create', 'patch', 'delete')],
    watches: {
      claims: PersistentVolumeClaims,
      volumes: PersistentVolumes,
      classes: StorageClasses,
      attachments: VolumeAttachments,
    },
    start({ caches: { claims, volumes, classes, attachments }, queue }) {
      const allClaims = (): string[] => claims.list().map(({ metadata }) => keyOf(metadata));
      const claimOf = ({ spec }: PersistentVolume): string[] => [
        keyOf({ name: '', ...spec?.claimRef }),
      ];
      const claimQueue = queue({
        name: 'simulated-provisioner',
        maxBackoffMs: 1000,
        triggers: [on(claims), on(volumes, { keys: claimOf }), on(classes, { keys: allClaims })],
        async reconcile(key, { api }) {
          const claim = claims.get(parseKey(key));
          if (!claim || isTerminating(claim)) return;
          const name = claim.spec?.volumeName ?? `pvc-${claim.metadata.uid}`;
          const volume = volumes.get({ name });
          if (volume) {
            if (isOurs(volume) && !hindrances.find('resize', { volume: name }))
              await resize(claim, volume, api);
            return;
          }
          const storageClass = classes.get({ name: claim.spec?.storageClassName ?? '' });
          const isAsked =
            own(claim.metadata.annotations, PROVISIONER) === DRIVER && !claim.spec?.volumeName;
          if (isAsked && storageClass && !hindrances.find('provision', { volume: name }))
            await api.create(PersistentVolumes, volumeFor(name, claim, storageClass));
        },
      });
      queue({
        name: 'simulated-deleter',
        maxBackoffMs: 1000,
        triggers: [on(volumes), on(attachments, { keys: volumeOf })],
        async reconcile(name, { api }) {
          const volume = volumes.get({ name });
          if (!volume || !isOurs(volume) || isTerminating(volume)) return;
          if (
            volume.status?.phase === 'Released' &&
            volume.spec?.persistentVolumeReclaimPolicy === 'Delete' &&
            // Without its PersistentVolume, a new leader could not tell which disk an attachment is of.
            !attachments.list().flatMap(volumeOf).includes(name)
          )
            await api.delete(PersistentVolumes, volume, { ifUnchanged: true });
        },
      });
      hindrances.onChange(() => {
        for (const key of allClaims()) claimQueue.add(key);
      });
    },
  });
}

function isOurs({ metadata }: PersistentVolume): boolean {
  return own(metadata.annotations, PROVISIONED_BY) === DRIVER;
}

function volumeOf({ spec }: VolumeAttachment): string[] {
  const name = spec.source.persistentVolumeName;
  return name ? [name] : [];
}

function volumeFor(
  name: string,
  { apiVersion, kind, metadata, spec }: PersistentVolumeClaim,
  storageClass: StorageClass,
): Draft<PersistentVolume> {
  return {
    metadata: { name, annotations: { [PROVISIONED_BY]: DRIVER } },
    spec: {
      csi: { driver: DRIVER, volumeHandle: name },
      claimRef: {
        apiVersion,
        kind,
        namespace: metadata.namespace,
        name: metadata.name,
        uid: metadata.uid,
      },
      capacity: spec?.resources?.requests,
      accessModes: spec?.accessModes,
      volumeMode: spec?.volumeMode,
      volumeAttributesClassName: spec?.volumeAttributesClassName,
      storageClassName: storageClass.metadata.name,
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      mountOptions: storageClass.mountOptions,
    },
  };
}

async function resize(
  claim: PersistentVolumeClaim,
  volume: PersistentVolume,
  api: Api,
): Promise<void> {
  const { storage = '0' } = claim.spec?.resources?.requests ?? {};
  const isShort = (has = '0'): boolean => Quantity.parse(has).compare(Quantity.parse(storage)) < 0;
  if (claim.status?.phase !== 'Bound' || !isShort(claim.status.capacity?.storage)) return;
  const capacity = { storage };
  if (isShort(volume.spec?.capacity?.storage))
    await api.patch(PersistentVolumes, volume, { spec: { capacity } });
  await api.patch(
    PersistentVolumeClaims,
    claim,
    { status: { capacity } },
    { subresource: 'status' },
  );
}
