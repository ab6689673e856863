import { simulateMetrics, simulateStorage, startCluster, type Cluster } from '@kcm/envtest';
import { Random } from './random.js';
import { Timeline } from './timeline.js';
import { Workload } from './workload.js';

/** Small slices make endpoints move between them. */
export const MANAGER_FLAGS = [
  '--leader-elect',
  '--max-endpoints-per-slice=3',
  '--horizontal-pod-autoscaler-sync-period=2s',
];

/** A cluster with nodes, storage and metrics. etcd holds JSON, so that the observer can read it. */
export function startStage(): Promise<Cluster> {
  return startCluster({
    nodes: 3,
    admission: ['StorageObjectInUseProtection'],
    apiserverFlags: ['--storage-media-type=application/json'],
  });
}

export async function populate(cluster: Cluster, seed: number) {
  const timeline = new Timeline();
  const storage = await simulateStorage(cluster);
  await simulateMetrics(cluster, { apis: ['resource'] });
  const workload = new Workload(cluster, storage, new Random(seed, 'workload'), timeline);
  await workload.populate();
  return { workload, timeline };
}
