import {
  allow,
  anything,
  byNode,
  deepEqual,
  defineCustomController,
  isFinished,
  isReady,
  keyOf,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  type CachesOf,
  type Controller,
  type Index,
  type ObjectOf,
} from '@kcm/core';
import type { Hindrances } from './hindrances.js';

const watches = {
  nodes: Nodes.select(
    'status.conditions[type=Ready].type',
    'status.conditions[type=Ready].status',
    'status.volumesInUse',
  ),
  pods: Pods.select(
    'spec.nodeName',
    'spec.volumes.name',
    'spec.volumes.persistentVolumeClaim',
    'spec.volumes.ephemeral',
    'status.phase',
  ),
  claims: PersistentVolumeClaims.select('spec.volumeName'),
  volumes: PersistentVolumes.select('spec.csi', 'spec.fc', 'spec.iscsi', 'spec.claimRef'),
};
type Pod = ObjectOf<typeof watches.pods>;

/** The PersistentVolume of each name in `volumesInUse`. */
type InUse = Map<string, string>;

const byClaim: Index<Pod> = (pod) => claimsOf(pod).map(keyOf);

/**
 * Keeps `volumesInUse` as kubelet would: a volume is there from when a pod on the node needs it until
 * it is unmounted. A node that is not ready reports nothing new. What others wrote there stays.
 */
export function simulatedVolumeReporter(hindrances: Hindrances): Controller {
  return defineCustomController({
    name: 'simulated-volume-reporter',
    eventSource: false,
    permissions: [allow(anything, 'patch')],
    watches,
    async start({ caches, queue: makeQueue }) {
      const reported = new Map<string, InUse>();
      const queue = makeQueue({
        name: 'simulated-volume-reporter',
        maxBackoffMs: 1000,
        async reconcile(name, { api }) {
          const node = caches.nodes.get({ name });
          if (!node) reported.delete(name);
          if (!node || !isReady(node)) return;
          const before = [...(reported.get(name) ?? [])];
          const stuck = before.filter(([, volume]) =>
            hindrances.find('unmount', { node: name, volume }),
          );
          const inUse = new Map([...stuck, ...neededOn(name, caches)]);
          // Until the write is known to be made, the node may have either set.
          const ours = new Map([...before, ...inUse]);
          reported.set(name, ours);
          const present = node.status?.volumesInUse ?? [];
          const volumesInUse = [...present.filter((one) => !ours.has(one)), ...inUse.keys()].sort();
          if (!deepEqual(volumesInUse, present.toSorted())) {
            const options = { subresource: 'status', ifUnchanged: true };
            await api.patch(watches.nodes, node, { status: { volumesInUse } }, options);
          }
          reported.set(name, inUse);
        },
      });
      const wake = (pod: Pod | undefined): void => {
        if (pod?.spec?.nodeName && claimsOf(pod).length > 0) queue.add(pod.spec.nodeName);
      };
      const wakeUsers = (claim: { namespace?: string; name?: string } = {}): void => {
        caches.pods.by(byClaim, keyOf({ name: '', ...claim })).forEach(wake);
      };
      hindrances.onChange(() => {
        for (const name of reported.keys()) queue.add(name);
      });
      caches.claims.onChange((claim) => {
        wakeUsers(claim?.metadata);
      });
      caches.volumes.onChange((volume) => {
        wakeUsers(volume?.spec?.claimRef);
      });
      caches.nodes.onChange((current, previous) => {
        queue.add((current ?? previous)?.metadata.name ?? '');
      });
      await caches.pods.follow((current, previous) => {
        wake(current ?? previous);
      });
    },
  });
}

function claimsOf({ metadata: { namespace, name: podName }, spec }: Pod) {
  return (spec?.volumes ?? [])
    .filter((volume) => volume.persistentVolumeClaim ?? volume.ephemeral)
    .map(({ name, persistentVolumeClaim: claim }) => ({
      namespace,
      name: claim?.claimName ?? `${podName}-${name}`,
    }));
}

function neededOn(nodeName: string, { pods, claims, volumes }: CachesOf<typeof watches>): InUse {
  const needed: InUse = new Map();
  const livePods = pods.by(byNode, nodeName).filter((pod) => !isFinished(pod));
  for (const claim of livePods.flatMap(claimsOf)) {
    const volume = volumes.get({ name: claims.get(claim)?.spec?.volumeName ?? '' });
    const name = volume && kubeletNameOf(volume);
    if (name) needed.set(name, volume.metadata.name);
  }
  return needed;
}

function kubeletNameOf({ spec = {} }: ObjectOf<typeof watches.volumes>): string | undefined {
  const { csi, iscsi, fc } = spec;
  if (csi) return `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`;
  if (iscsi) return `kubernetes.io/iscsi/${[iscsi.targetPortal, iscsi.iqn, iscsi.lun].join(':')}`;
  if (fc?.targetWWNs) return `kubernetes.io/fc/[${fc.targetWWNs.join(' ')}]:${fc.lun ?? 0}`;
  return fc?.wwids && `kubernetes.io/fc/[${fc.wwids.join(' ')}]`;
}
