import { DaemonSets, Jobs, PersistentVolumeClaims, Pods } from '@kcm/core';
import { BEHAVIOUR_ANNOTATION } from '@kcm/envtest';
import { copier } from '../copies.js';
import { PATIENCE, type Stage, type StageOptions } from '../stage.js';
import { nodeName, ORIGINAL } from '../workload.js';

// The replayed cluster is many copies of one node and all that is on it: an application, a
// finished Job, a bound claim, and a pod of each DaemonSet.

export const PODS_PER_NODE = 30;
const DAEMON_SETS = ['network', 'logs'];
export const ONE_NODE: StageOptions = {
  nodes: 1,
  podsPerApp: PODS_PER_NODE - DAEMON_SETS.length - 1,
};
const NAMESPACES = 500;

/** Turns bytes about the original node into the same about another. */
export type Copy = (node: number) => (original: Buffer) => Buffer;

const { namespace, name } = ORIGINAL;
const CONTAINERS = 'containers: [{ name: c, image: registry.example/tool }]';
const STORAGE = "accessModes: [ReadWriteOnce], storageClassName: ''";
const MANIFESTS = [
  `{ apiVersion: v1, kind: PersistentVolume, metadata: { name: ${name} },
     spec: { ${STORAGE}, capacity: { storage: 1Gi }, csi: { driver: csi.example, volumeHandle: ${name} } } }`,
  `{ apiVersion: v1, kind: PersistentVolumeClaim, metadata: { name: ${name} },
     spec: { ${STORAGE}, resources: { requests: { storage: 1Gi } } } }`,
  `{ apiVersion: batch/v1, kind: Job, metadata: { name: ${name} },
     spec: { template: { metadata: { annotations: { ${BEHAVIOUR_ANNOTATION}: exitCode=0 } },
                         spec: { restartPolicy: Never, ${CONTAINERS} } } } }`,
  ...DAEMON_SETS.map(
    (
      set,
    ) => `{ apiVersion: apps/v1, kind: DaemonSet, metadata: { namespace: kube-system, name: ${set} },
     spec: { selector: { matchLabels: { app: ${set} } },
             template: { metadata: { labels: { app: ${set} } }, spec: { ${CONTAINERS} } } } }`,
  ),
].join('\n---\n');

/** Has Go's manager settle the original node, on a stage of `ONE_NODE`. */
export async function prepareOriginal(stage: Stage): Promise<Copy> {
  const { cluster, client } = stage;
  await cluster.apply(MANIFESTS, { namespace });
  const go = await stage.start('go');
  const sets = await Promise.all(
    DAEMON_SETS.map((set) =>
      cluster.eventually(
        DaemonSets,
        { namespace: 'kube-system', name: set },
        ({ status }) => status?.numberAvailable === 1,
        PATIENCE,
      ),
    ),
  );
  await cluster.eventually(Jobs, ORIGINAL, ({ status }) => !!status?.completionTime, PATIENCE);
  await cluster.eventually(
    PersistentVolumeClaims,
    ORIGINAL,
    ({ status }) => status?.phase === 'Bound',
    PATIENCE,
  );
  await go.quiet();
  await go.stop();
  await stage.freeLease();

  const { items: daemonPods } = await client.list(Pods.select(), { namespace: 'kube-system' });
  return (node) => {
    const numbered = (text: string): [string, string] => [
      text,
      text.slice(0, -5) + String(node).padStart(5, '0'),
    ];
    const fixed = new Map([
      numbered(nodeName(0)),
      ...daemonPods.map(({ metadata }) => numbered(metadata.name)),
      ...sets.map(({ metadata: { uid } }): [string, string] => [uid, uid]),
    ]);
    return copier(node, `team-${String(node % NAMESPACES).padStart(3, '0')}`, fixed);
  };
}
