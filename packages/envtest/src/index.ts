export type { Binaries } from './binaries/find.js';
export { startCluster, type Cluster, type ClusterOptions, type EtcdSnapshot } from './cluster.js';
export type { ClusterHandle, User } from './cluster-handle.js';
export type { AuditedRequest } from './control-plane/audit.js';
export { consistently, eventually, type EventuallyOptions } from './eventually.js';
export type { ManifestSource } from './manifests/read.js';
export type { FaultProxy } from './proxy/fault-proxy.js';
export type { Fault, Undo } from './proxy/faults.js';
export type { Match, ProxiedRequest } from './proxy/request.js';
