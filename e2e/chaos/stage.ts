import { join } from 'node:path';
import { inParallel, systemClock } from '@kcm/core';
import { simulateMetrics, simulateStorage, startCluster, type Cluster } from '@kcm/envtest';
import { Random } from './random.js';
import { CONTROLLER_FLAGS, HEARTBEAT_MS, NODE_COUNT } from './settings.js';
import { Timeline } from './timeline.js';
import { Workload, type Area } from './workload.js';

/** With these and `--controllers=*`, every default controller runs. */
export function managerFlags({ directory }: Cluster): string[] {
  return [
    '--leader-elect',
    `--root-ca-file=${join(directory, 'ca.crt')}`,
    `--service-account-private-key-file=${join(directory, 'service-account.key')}`,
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
export async function populate(cluster: Cluster, seed: number, areas?: readonly Area[]) {
  const timeline = new Timeline();
  const nodes = Array.from({ length: NODE_COUNT }, (_, index) => `node-${index + 1}`);
  await inParallel(nodes, (name) => cluster.nodes.add(name, { heartbeatMs: HEARTBEAT_MS }));
  const storage = await simulateStorage(cluster);
  await simulateMetrics(cluster, { apis: ['resource'] });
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
