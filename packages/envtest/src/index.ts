export type { Binaries } from './binaries/find.js';
export { startCluster, type Cluster, type ClusterOptions, type EtcdSnapshot } from './cluster.js';
export type { ClusterHandle, User } from './cluster-handle.js';
export type { AuditedRequest } from './control-plane/audit.js';
export { consistently, eventually, type EventuallyOptions } from './eventually.js';
export type { ManifestSource } from './manifests/read.js';
