/** How often each kubelet renews its Lease. */
export const HEARTBEAT_MS = 1500;
export const NODE_GRACE_MS = 8000;
/** No fault keeps a cache behind for longer than this. */
export const LONGEST_LAG_MS = 60_000;
export const NODE_COUNT = 4;
/** How many pod ranges `--cluster-cidr` holds. */
export const RANGE_COUNT = 8;

/** Small slices make endpoints move between them, and short periods let a node die in seconds. */
export const CONTROLLER_FLAGS = [
  '--max-endpoints-per-slice=3',
  '--horizontal-pod-autoscaler-sync-period=2s',
  '--node-monitor-period=1s',
  `--node-monitor-grace-period=${NODE_GRACE_MS}ms`,
  '--node-eviction-rate=1',
  '--allocate-node-cidrs',
  '--cluster-cidr=10.244.0.0/21',
];
