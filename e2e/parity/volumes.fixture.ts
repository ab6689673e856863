import { expect } from '@jest/globals';
import { Events, PersistentVolumeClaims, PersistentVolumes, Pods, StorageClasses } from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const STORAGE_CONTROLLERS = [
  'persistentvolume-binder-controller',
  'persistentvolume-expander-controller',
  'ephemeral-volume-controller',
  'volumeattributesclass-protection-controller',
  'selinux-warning-controller',
];

export const NFS = { csi: undefined, nfs: { server: 'nfs.invalid', path: '/export' } };
export const provisionedBy = (name) => ({
  annotations: { 'pv.kubernetes.io/provisioned-by': name },
});

/** Volumes are named `<namespace>-<name>`, and have the namespace as their class, so that scenarios do not meet. */
export function volumesIn({ cluster, namespace }) {
  const { client } = cluster;
  const at = (name) => ({ namespace, name });
  const pv = (name) => `${namespace}-${name}`;
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: namespace };
  const claimSpec = (storage = '1Gi') => ({ ...shared, resources: { requests: { storage } } });
  const scene = {
    ...{ cluster, client, namespace, at, pv, claimSpec },
    storageClass: (provisioner, rest = {}) =>
      client.create(StorageClasses, {
        metadata: { name: namespace },
        provisioner,
        allowVolumeExpansion: true,
        ...rest,
      }),
    volume: (name, storage = '1Gi', spec = {}, metadata = {}) =>
      client.create(PersistentVolumes, {
        metadata: { name: pv(name), ...metadata },
        spec: {
          ...shared,
          capacity: { storage },
          csi: { driver: 'd.io', volumeHandle: pv(name) },
          ...spec,
        },
      }),
    available: async (name, ...rest) => (
      await scene.volume(name, ...rest),
      scene.volumeIs(name, 'Available')
    ),
    claim: (name, storage, spec = {}, metadata = {}) =>
      client.create(PersistentVolumeClaims, {
        metadata: { ...at(name), ...metadata },
        spec: { ...claimSpec(storage), ...spec },
      }),
    /** A claim that is bound to a volume of the same name. */
    async pair(name, spec, metadata) {
      await scene.available(name, '1Gi', spec, metadata);
      await scene.claim(name, '1Gi', { volumeName: pv(name) });
      return scene.claimIs(name, 'Bound');
    },
    pod(name, sources, spec = {}) {
      const volumes = sources.map((source, i) => ({
        name: `v${i}`,
        ...(typeof source === 'string' ? { persistentVolumeClaim: { claimName: source } } : source),
      }));
      const volumeMounts = volumes.map((volume) => ({
        name: volume.name,
        mountPath: `/${volume.name}`,
      }));
      const containers = [{ name: 'app', image: 'app', volumeMounts }];
      return client.create(Pods, { metadata: at(name), spec: { containers, volumes, ...spec } });
    },
    volumeIs: (name, phase) =>
      cluster.eventually(PersistentVolumes, { name: pv(name) }, ({ status }) =>
        expect(status.phase).toBe(phase),
      ),
    claimIs: (name, phase) =>
      cluster.eventually(PersistentVolumeClaims, at(name), ({ status }) =>
        expect(status.phase).toBe(phase),
      ),
    /** As `type reason: message`. A volume's events are in the namespace `default`. */
    async eventsOf(name) {
      const where = name.startsWith(namespace) ? 'default' : namespace;
      const { items } = await client.list(Events, {
        namespace: where,
        fieldSelector: `involvedObject.name=${name}`,
      });
      return items.map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
    },
    hears: (name, text) =>
      eventually(async () =>
        expect(await scene.eventsOf(name)).toContainEqual(expect.stringContaining(text)),
      ),
  };
  return scene;
}
