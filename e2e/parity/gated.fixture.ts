import { expect } from '@jest/globals';
import {
  conditionOf,
  CustomResourceDefinitions,
  defineResource,
  DeviceTaintRules,
  isTerminating,
  Leases,
  Pods,
  ResourceSlices,
  StorageVersionMigrations,
  StorageVersions,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { consumer, devicesIn } from './devices.fixture.js';

export const GATES =
  '--feature-gates=DRADeviceTaints=true,StorageVersionAPI=true,StorageVersionMigrator=true,InformerResourceVersion=true';

/** A control plane with the APIs of the gated controllers. */
export const GATED_CLUSTER = {
  apiserverFlags: [
    GATES,
    '--runtime-config=resource.k8s.io/v1alpha3=true,internal.apiserver.k8s.io/v1alpha1=true,storagemigration.k8s.io/v1alpha1=true',
  ],
};

/** Go's migrator does not start without its garbage collector. */
export const GATED_CONTROLLERS = [
  'device-taint-eviction-controller',
  'storage-version-gc',
  'storage-version-migrator-controller',
  'garbage-collector-controller',
];

export const TAINT = { key: 'example.com/broken', effect: 'NoExecute' };
export const tolerating = (more) => [{ ...TAINT, operator: 'Exists', ...more }];

/** A pool named as the namespace, whose devices are each used by a pod of the same name. */
export function poolIn(scene) {
  const d = devicesIn(scene);
  const { client, at } = d;
  const { cluster, namespace: name } = scene;
  const isEvicted = async (pod) => isTerminating(await client.get(Pods, at(pod)));
  return {
    ...d,
    publish: (devices) =>
      cluster.apply({
        apiVersion: ResourceSlices.apiVersion,
        kind: 'ResourceSlice',
        metadata: { name },
        spec: {
          ...{ driver: 'gpu.example.com', nodeName: 'n', devices },
          pool: { name, generation: 1, resourceSliceCount: 1 },
        },
      }),
    async use(device, tolerations = undefined) {
      await d.claim(device);
      const pod = await d.pod(device, { claims: { a: device }, nodeName: 'n' });
      await d.allocate(device, [consumer(pod)], { device, tolerations });
    },
    rule: (selector, taint = TAINT) =>
      client.create(DeviceTaintRules, {
        metadata: { name },
        spec: { deviceSelector: selector && { pool: name, ...selector }, taint },
      }),
    goes: (pod) => cluster.eventually(Pods, at(pod), isTerminating),
    stay: (...pods) =>
      consistently(async () => !(await Promise.all(pods.map(isEvicted))).includes(true), {
        forMs: 500,
      }),
  };
}

/** A StorageVersion named for the namespace, and the Leases of its apiservers. */
export function serversIn({ cluster, namespace }) {
  const { client } = cluster;
  const at = { name: `example.com.${namespace}` };
  const leaseAt = (id) => ({ namespace: 'kube-system', name: `${namespace}-${id}` });
  return {
    at,
    start: (id, labels = { 'apiserver.kubernetes.io/identity': 'kube-apiserver' }) =>
      client.create(Leases, { metadata: { ...leaseAt(id), labels } }),
    stop: (id) => client.delete(Leases, leaseAt(id)),
    async report(encodings) {
      const storageVersions = Object.entries(encodings).map(([id, encodingVersion]) => ({
        apiServerID: leaseAt(id).name,
        encodingVersion,
        decodableVersions: [encodingVersion],
      }));
      const [first, ...others] = new Set(Object.values(encodings));
      const commonEncodingVersion = others.length === 0 ? first : undefined;
      await client.create(StorageVersions, { metadata: at, spec: {}, status: {} });
      const status = { storageVersions, commonEncodingVersion };
      return client.patch(StorageVersions, at, { status }, { subresource: 'status' });
    },
    lists: (...ids) =>
      cluster.eventually(StorageVersions, at, ({ status }) => {
        const listed = status.storageVersions.map(({ apiServerID }) => apiServerID);
        expect(listed).toEqual(ids.map((id) => leaseAt(id).name));
      }),
    gone: () => eventually(async () => !(await client.get(StorageVersions, at))),
  };
}

export function migrate({ client }, { group, version, plural: resource }) {
  return client.create(StorageVersionMigrations, {
    metadata: { generateName: 'migration-' },
    spec: { resource: { group, version, resource } },
  });
}

export const reaches = (cluster, { metadata }, stage) =>
  cluster.eventually(StorageVersionMigrations, metadata, (migration) => {
    expect(conditionOf(migration, stage)?.status).toBe('True');
  });

/** A custom resource whose objects were stored as v1, and whose storage version is now v2. */
export async function outdatedKind(cluster, group, count = 3) {
  const { client } = cluster;
  const names = { kind: 'Widget', plural: 'widgets' };
  const Widgets = defineResource({ group, version: 'v2', ...names, namespaced: true });
  const metadata = { name: `widgets.${group}` };
  const versions = (stored) =>
    ['v1', 'v2'].map((name) => ({
      ...{ name, served: true, storage: name === stored },
      schema: { openAPIV3Schema: { type: 'object', properties: { size: { type: 'integer' } } } },
    }));
  await cluster.apply({
    apiVersion: CustomResourceDefinitions.apiVersion,
    kind: 'CustomResourceDefinition',
    metadata,
    spec: { group, names, scope: 'Namespaced', versions: versions('v1') },
  });
  const make = (name) =>
    client.create(Widgets, { metadata: { namespace: 'default', name }, size: 1 });
  const probe = await make('probe');
  const widgets = await Promise.all(Array.from({ length: count }, (_, i) => make(`w${i}`)));
  await client.patch(CustomResourceDefinitions, metadata, { spec: { versions: versions('v2') } });
  // An empty patch gives an object a new resourceVersion only if it was stored in another form.
  const wasOutdated = async ({ metadata }) =>
    (await client.patch(Widgets, metadata, {})).metadata.resourceVersion !==
    metadata.resourceVersion;
  await eventually(() => wasOutdated(probe));
  return {
    Widgets,
    widgets,
    /** The names of those that are still as they were made. */
    async untouched() {
      const made = new Set(widgets.map(({ metadata }) => metadata.resourceVersion));
      const { items } = await client.list(Widgets);
      expect(items.filter(({ size }) => size !== 1)).toEqual([]);
      return items.flatMap(({ metadata }) =>
        made.has(metadata.resourceVersion) ? metadata.name : [],
      );
    },
  };
}
