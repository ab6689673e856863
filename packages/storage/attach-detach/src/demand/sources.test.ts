import { expect, it } from '@jest/globals';
import { hasTerminated } from './pod-volumes.js';
import { inlineVolumeOf, persistentVolumeOf } from './sources.js';
import { attachmentName, pluginOf } from './volume.js';

const volumeOf = (spec, labels) => persistentVolumeOf({ metadata: { name: 'pv', labels }, spec });
const pod = { namespace: 'shop', name: 'db' };

it("names an attachment as Go's binary does", () => {
  expect(attachmentName({ driver: 'd.io', volumeHandle: 'h1' }, 'a')).toBe(
    'csi-68effb56108d1eeaa3e523aaa730cdb6a4230677f2786a7f9d2e2c96c310678f',
  );
});

it.each([
  ['kubernetes.io/csi/d.io^a^b', 'kubernetes.io/csi:d.io'],
  ['kubernetes.io/fc/[a]', 'kubernetes.io/fc'],
  ['kubernetes.io/iscsi/a', 'kubernetes.io/iscsi'],
  ['kubernetes.io/csi/no-handle', undefined],
  ['flexvolume-vendor/driver/disk', undefined],
])('finds the plugin of %s', (name, plugin) => {
  expect(pluginOf(name)).toBe(plugin);
});

it.each([
  [['ReadWriteOnce'], false, false],
  [['ReadWriteOncePod'], false, false],
  [['ReadOnlyMany'], true, true],
  [['ReadWriteMany'], true, false],
  [['ReadWriteOnce', 'ReadOnlyMany'], true, false],
])('shares %j: %s for CSI, and %s for a GCE disk', (accessModes, csi, gce) => {
  expect(volumeOf({ accessModes, csi: { driver: 'd', volumeHandle: 'h' } }).isShared).toBe(csi);
  expect(volumeOf({ accessModes, gcePersistentDisk: { pdName: 'd' } }).isShared).toBe(gce);
});

it.each([
  [{ flexVolume: { driver: 'a/b' } }, /flexVolume/],
  [{ rbd: { image: 'a' } }, /rbd/],
  [{ awsElasticBlockStore: { volumeID: 'aws://zone/disk' } }, /volumeID/],
  [{ azureDisk: { diskURI: 'https://a/b', kind: 'Shared' } }, /kind Shared/],
])('says why it cannot attach %j', (source, problem) => {
  expect(volumeOf(source).problem).toMatch(problem);
  expect(inlineVolumeOf(pod, { name: 'v', ...source }).problem).toMatch(problem);
});

it('refuses a GCE disk whose zones are in two regions', () => {
  const labels = { 'topology.kubernetes.io/zone': 'us-east1-a__us-west1-a' };
  expect(volumeOf({ gcePersistentDisk: { pdName: 'd' } }, labels).problem).toMatch(/one region/);
});

it('has nothing to do for kinds that are never attached', () => {
  expect(volumeOf({ nfs: {} })).toBeUndefined();
  expect(inlineVolumeOf(pod, { name: 'v', configMap: {} })).toBeUndefined();
});

const [running, waiting, ended] = [{}, { waiting: {} }, { terminated: {} }].map((state) => ({
  state,
}));

it.each([
  ['has succeeded', false, { phase: 'Succeeded' }, true],
  ['has failed', false, { phase: 'Failed' }, true],
  ['is between restarts', false, { containerStatuses: [ended] }, false],
  ['is deleted and never started', true, {}, true],
  ['is deleted and stopped', true, { containerStatuses: [ended, waiting] }, true],
  ['is deleted and runs a container', true, { containerStatuses: [ended, running] }, false],
  ['is deleted and runs a sidecar', true, { initContainerStatuses: [running] }, false],
  ['is deleted and runs a debugger', true, { ephemeralContainerStatuses: [running] }, false],
])('knows whether a pod that %s has terminated', (_name, isDeleted, status, expected) => {
  const metadata = isDeleted ? { deletionTimestamp: 'now' } : {};
  expect(hasTerminated({ metadata, status })).toBe(expected);
});

it("takes a null secretNamespace, as the apiserver sends it, for the claim's namespace", () => {
  const azureFile = { secretName: 'key', shareName: 'share', secretNamespace: null };
  expect(volumeOf({ azureFile, claimRef: { namespace: 'shop' } })?.name).toBe(
    'kubernetes.io/csi/file.csi.azure.com^#key#share#pv#shop',
  );
});
