import { join } from 'node:path';
import { inParallel, systemClock } from '@kcm/core';
import { simulateMetrics, simulateStorage, startCluster, type Cluster } from '@kcm/envtest';
import { Random } from './random.js';
import { CONTROLLER_FLAGS, HEARTBEAT_MS, NODE_COUNT, SLOWDOWN } from './settings.js';
import { Timeline } from './timeline.js';
import { AREAS, Workload } from './workload.js';

/** A write has the 3 s between the first two to land. Faults that delay one must be shorter. */
export const SHORT_LEASE = [
  `--leader-elect-lease-duration=${10 * SLOWDOWN}s`,
  `--leader-elect-renew-deadline=${7 * SLOWDOWN}s`,
  '--leader-elect-retry-period=1s',
];
/** For a run in which the leader is meant to stay. */
export const LONG_LEASE = ['--leader-elect-lease-duration=5m', '--leader-elect-renew-deadline=4m'];

/** With these and `--controllers=*`, every default controller runs. */
export function managerFlags({ directory }: Cluster): string[] {
  return [
    '--leader-elect',
    `--root-ca-file=${join(directory, 'ca.crt')}`,
    `--service-account-private-key-file=${join(directory, 'service-account.key')}`,
    `--cluster-signing-cert-file=${join(directory, 'serving.crt')}`,
    `--cluster-signing-key-file=${join(directory, 'serving.key')}`,
    ...CONTROLLER_FLAGS,
  ];
}

/** etcd holds JSON, so that the observer can read it. */
export function startStage(): Promise<Cluster> {
  return startCluster({
    admission: ['StorageObjectInUseProtection'],
    apiserverFlags: ['--storage-media-type=application/json'],
  });
}

/** Gives the cluster nodes in three zones, storage, metrics and the workload's first objects. */
export async function populate(cluster: Cluster, seed: number, areas = AREAS) {
  const timeline = new Timeline();
  const nodes = Array.from({ length: NODE_COUNT, SLOWDOWN }, (_, index) => `node-${index + 1}`);
  await inParallel(nodes, (name) => cluster.nodes.add(name, { heartbeatMs: HEARTBEAT_MS }));
  const storage = await simulateStorage(cluster);
  if (areas.includes('autoscaler')) await simulateMetrics(cluster, { apis: ['resource'] });
  const setting = {
    client: cluster.client,
    clock: systemClock,
    random: new Random(seed, 'workload'),
    nodes,
    note: (text: string) => timeline.note('user', text),
    holdDetach: () => storage.hold('detach'),
  };
  const workload = new Workload(setting, areas);
  await workload.populate();
  return { workload, timeline };
}
