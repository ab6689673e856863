/** Stretches the Lease, the nodes' grace period and every wait that follows from them, for a busy machine. */
export const SLOWDOWN = Number(process.env.KCM_CHAOS_SLOWDOWN ?? 1);
if (!(Number.isInteger(SLOWDOWN) && SLOWDOWN >= 1)) {
  throw new Error(`KCM_CHAOS_SLOWDOWN must be 1, 2, 3…, not ${process.env.KCM_CHAOS_SLOWDOWN}`);
}

/** How often each kubelet renews its Lease. */
export const HEARTBEAT_MS = 1500 * SLOWDOWN;
export const NODE_GRACE_MS = 8000 * SLOWDOWN;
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
