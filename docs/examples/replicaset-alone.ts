import { runControllers } from '@kcm/core';
import { replicaSetController } from '@kcm/replicaset';

const stop = new AbortController();
process.once('SIGTERM', () => {
  stop.abort();
});

// The cluster is the one in $KUBECONFIG, or else the one that this pod runs in.
await runControllers([replicaSetController.with({ workers: 10 })], {
  leaderElection: { name: 'replicaset-alone' },
  signal: stop.signal,
});
