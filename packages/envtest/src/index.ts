export { installProgram } from './binaries/conda.js';
export { findBinaries, type Binaries, type FindOptions } from './binaries/find.js';
export type { SearchOptions } from './binaries/search.js';
export { startCluster, type Cluster, type ClusterOptions, type EtcdSnapshot } from './cluster.js';
export type { ClusterHandle, User } from './cluster-handle.js';
export type { ApiserverOptions } from './control-plane/apiserver-flags.js';
export type { AuditedRequest } from './control-plane/audit.js';
export type { KeyPair } from './control-plane/pki.js';
export { freePort } from './control-plane/ports.js';
export { consistently, eventually, type EventuallyOptions } from './eventually.js';
export type { ManifestSource } from './manifests/read.js';
export type { RunningOperator, RunOperatorOptions } from './operator.js';
export type { FaultProxy } from './proxy/fault-proxy.js';
export type { Fault, Undo } from './proxy/faults.js';
export type { Match, ProxiedRequest } from './proxy/request.js';
export { BEHAVIOUR_ANNOTATION, type Behaviour, type ExitCodes } from './nodes/behaviours.js';
export type { PodFilter, Step } from './nodes/holds.js';
export type { NodeOptions, NodeReport } from './nodes/node-object.js';
export type { SimulatedNodes } from './nodes/simulated-nodes.js';
/** @internal */
export { SimulatedNodes as StandaloneNodes } from './nodes/simulated-nodes.js';
export type { SimulatedPod } from './nodes/views.js';
export type { Running, RunOptions } from './run.js';
export { shareCluster, sharedCluster, type JestGlobal } from './shared/shared-cluster.js';
export type { BoundClaimOptions } from './storage/bound-claim.js';
export type { StorageMatch, StorageOperation } from './storage/hindrances.js';
export { simulateStorage, type SimulatedStorage, type StorageOptions } from './storage/storage.js';
export { LOAD_ANNOTATION } from './metrics/load.js';
export type { CustomSeries, ExternalSeries, PodUsage } from './metrics/readings.js';
export type { MetricsApi } from './metrics/server.js';
export {
  simulateMetrics,
  type MetricsOptions,
  type SimulatedMetrics,
} from './metrics/simulate-metrics.js';
