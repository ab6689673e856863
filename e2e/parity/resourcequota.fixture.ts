import {
  ConfigMaps,
  PersistentVolumeClaims,
  Pods,
  ResourceClaims,
  ResourceQuotas,
  Secrets,
  Services,
} from '@kcm/core';
import { serverIsAtLeast } from '../harness/server-version.js';

const GOLD = 'gold.storageclass.storage.k8s.io';
const GPUS = 'gpu.deviceclass.resource.k8s.io/devices';
const NICS = 'nic.deviceclass.resource.k8s.io/devices';

const cpu = (request, limit = request) => ({ requests: { cpu: request }, limits: { cpu: limit } });
const container = (name, resources, more = {}) => ({ name, image: 'pause', resources, ...more });

/** Makes objects and quotas in one namespace. */
export function makerIn({ client }, namespace) {
  const make = (kind, name, rest = {}, metadata = {}) =>
    client.create(kind, { metadata: { namespace, name, ...metadata }, ...rest });
  const setStatus = (kind, { metadata }, status) =>
    client.patch(kind, metadata, { status }, { subresource: 'status' });
  return {
    make,
    setStatus,
    pod: (name, spec = {}) =>
      make(Pods, name, { spec: { containers: [container('main', cpu('1'))], ...spec } }),
    quota(name, names, rest = {}) {
      const hard = Object.fromEntries(names.map((one) => [one, '1T']));
      return make(ResourceQuotas, name, { spec: { hard, ...rest } });
    },
  };
}

/** By name, what fills a namespace, and what a quota that is made afterwards must then find. */
export const CASES = {
  'objects of any kind': {
    async fill({ make }) {
      await Promise.all([make(Secrets, 'a'), make(Secrets, 'b'), make(ConfigMaps, 'a')]);
    },
    used: {
      secrets: '2',
      'count/secrets': '2',
      configmaps: '1',
      resourcequotas: '1',
      replicationcontrollers: '0',
      'count/deployments.apps': '0',
    },
    unknown: ['count/events', 'count/unheard.example.com', 'limits.example.com/gpu'],
  },

  'Services and their ports': {
    async fill({ make }) {
      const ports = [80, 81].map((port) => ({ name: `p${port}`, port }));
      await make(Services, 'plain', { spec: { ports } });
      await make(Services, 'exposed', { spec: { ports, type: 'NodePort' } });
      await make(Services, 'balanced', { spec: { ports, type: 'LoadBalancer' } });
      const direct = { ports, type: 'LoadBalancer', allocateLoadBalancerNodePorts: false };
      await make(Services, 'direct', { spec: direct });
    },
    used: { services: '4', 'services.nodeports': '4', 'services.loadbalancers': '2' },
  },

  'storage by class': {
    async fill({ make, setStatus }) {
      const claim = (name, storage, more = {}, metadata = {}) => {
        const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } };
        return make(PersistentVolumeClaims, name, { spec: { ...spec, ...more } }, metadata);
      };
      const annotations = { 'volume.beta.kubernetes.io/storage-class': 'gold' };
      await claim('fraction', '1500m');
      await claim('old', '100', {}, { annotations });
      const shrunk = await claim('shrunk', '10', { storageClassName: 'gold' });
      await setStatus(PersistentVolumeClaims, shrunk, { allocatedResources: { storage: '30' } });
    },
    used: {
      persistentvolumeclaims: '3',
      'requests.storage': '132',
      [`${GOLD}/persistentvolumeclaims`]: '2',
      [`${GOLD}/requests.storage`]: '130',
    },
  },

  'pods that have finished': {
    async fill({ pod, setStatus }) {
      await pod('running');
      await setStatus(Pods, await pod('done'), { phase: 'Succeeded' });
    },
    used: { pods: '1', 'count/pods': '2', cpu: '1' },
  },

  'pods in a scope, and nothing else': {
    async fill({ pod, make }) {
      await Promise.all([pod('brief', { activeDeadlineSeconds: 9 }), pod('a'), make(Secrets, 'a')]);
    },
    spec: { scopes: ['Terminating'] },
    used: { pods: '1', 'count/secrets': '0' },
  },

  ...(serverIsAtLeast('1.34') && {
    'pods that are being resized': {
      async fill({ pod, setStatus }) {
        const resizing = async (name, asked, status) => {
          const made = await pod(name, { containers: [container('main', cpu(asked))] });
          await setStatus(Pods, made, status);
        };
        const has = (name, amount, allocated = amount) => [
          { name, image: 'pause', resources: cpu(amount), allocatedResources: { cpu: allocated } },
        ];
        const conditions = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
        await resizing('growing', '2', { containerStatuses: has('main', '1') });
        await resizing('shrinking', '10', { containerStatuses: has('main', '20') });
        await resizing('allocated', '100', { containerStatuses: has('main', '200', '300') });
        await resizing('refused', '5k', { containerStatuses: has('main', '1k', '2k'), conditions });
        const initContainers = [container('side', cpu('10k'), { restartPolicy: 'Always' })];
        const sidecar = await pod('sidecar', { initContainers });
        await setStatus(Pods, sidecar, { initContainerStatuses: has('side', '20k') });
      },
      used: { 'requests.cpu': '22323', 'limits.cpu': '21223' },
    },

    'claims by their volume attributes class': {
      async fill({ make, setStatus }) {
        const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1' } } };
        const claim = (name, volumeAttributesClassName) =>
          make(PersistentVolumeClaims, name, { spec: { ...spec, volumeAttributesClassName } });
        await Promise.all([claim('none', undefined), claim('fast', 'fast'), claim('slow', 'slow')]);
        const status = { currentVolumeAttributesClassName: 'fast' };
        await setStatus(PersistentVolumeClaims, await claim('slowing', 'slow'), status);
      },
      spec: {
        scopeSelector: {
          matchExpressions: [
            { scopeName: 'VolumeAttributesClass', operator: 'In', values: ['fast'] },
          ],
        },
      },
      used: { persistentvolumeclaims: '2' },
    },

    'devices by class': {
      async fill({ make }) {
        const firstAvailable = [
          { name: 'few', deviceClassName: 'gpu', count: 2 },
          { name: 'many', deviceClassName: 'gpu', count: 4 },
          { name: 'other', deviceClassName: 'nic' },
        ];
        const requests = [
          { name: 'all', exactly: { deviceClassName: 'gpu', allocationMode: 'All' } },
          { name: 'any', firstAvailable },
        ];
        await make(ResourceClaims, 'claim', { spec: { devices: { requests } } });
      },
      used: { [GPUS]: '36', [NICS]: '1', 'count/resourceclaims.resource.k8s.io': '1' },
    },
  }),
};

/** Plays one of `CASES`, and resolves to its quota. */
export async function setUp(cluster, namespace, { fill, used, unknown = [], spec }) {
  const maker = makerIn(cluster, namespace);
  await fill(maker);
  return maker.quota('quota', [...Object.keys(used), ...unknown], spec);
}
