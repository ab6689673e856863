import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLogger, Leases, messageOf } from '@kcm/core';
import { simulateMetrics, simulateStorage, startCluster, type Cluster } from '@kcm/envtest';
import { BESIDE_GO, controllers as all } from '@kcm/kube-controller-manager';
import { commentary } from './commentary.js';
import { outages } from './outages.js';
import { suggestions } from './suggestions.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const LEASE = { namespace: 'kube-system', name: 'kube-controller-manager' };
const DEMO = new URL('../demo/', import.meta.url);
const NODE_CONTROLLERS = ['node-lifecycle-controller', 'taint-eviction-controller'];
/** With the usual 50 s, and 300 s of toleration, a dead node's pods would take six minutes to move. */
const NODE_GRACE_MS = 25_000;

/** Runs a local cluster until a signal comes, and resolves to the exit status. */
export async function runSandbox(): Promise<number> {
  const stop = new AbortController();
  // Not `once`: under npm, one Ctrl-C arrives twice.
  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      stop.abort();
    });
  }
  const interrupted = once(stop.signal, 'abort');
  let cluster: Cluster | undefined;
  try {
    console.log('Starting etcd, kube-apiserver and three simulated nodes…');
    cluster = await startCluster({
      nodes: 3,
      admission: ['ServiceAccount', 'StorageObjectInUseProtection'],
      apiserverFlags: ['--default-unreachable-toleration-seconds=5'],
      signal: stop.signal,
    });
    await Promise.race([demonstrate(cluster), interrupted]);
    await interrupted;
    return 0;
  } catch (error) {
    if (stop.signal.aborted) return 0;
    console.error(`sandbox: ${messageOf(error)}`);
    return 1;
  } finally {
    await cluster?.stop();
    if (stop.signal.aborted) console.log('\nThe sandbox is gone.');
  }
}

async function demonstrate(cluster: Cluster): Promise<void> {
  const logFile = join(cluster.directory, 'manager.log');
  const write = (line: string): void => {
    appendFileSync(logFile, line);
  };
  const [storage] = await Promise.all([simulateStorage(cluster), simulateMetrics(cluster)]);
  // The simulators stand in for some of the others, such as the volume binder.
  const controllers = all
    .filter(({ name }) => [...BESIDE_GO, ...NODE_CONTROLLERS].includes(name))
    .map((one) =>
      'monitorGracePeriodMs' in one.options
        ? one.with({ monitorGracePeriodMs: NODE_GRACE_MS })
        : one,
    );
  await cluster.run(controllers, {
    leaderElection: LEASE,
    logger: createLogger({ write }),
    freeze: false,
  });
  const holder = (await cluster.client.get(Leases, LEASE))?.spec?.holderIdentity ?? 'unknown';
  console.log(
    `The manager holds the Lease as ${holder}, and runs ${controllers.length} controllers.`,
  );

  console.log('\nRolling out a demo application:');
  await cluster.run([commentary(console.log), outages(cluster)]);
  await storage.provision({ namespace: 'default', name: 'data' });
  await cluster.apply(new URL('application.yaml', DEMO));
  await cluster.kubectl('rollout', 'status', 'deployments', '--timeout=2m');
  // Any sooner, it would warn that the pods have no metrics.
  await cluster.apply(new URL('autoscaler.yaml', DEMO));
  console.log(`\n${await cluster.kubectl('get', 'deployments,endpointslices')}`);
  console.log(suggestions(cluster, logFile));
}
