import { once } from 'node:events';
import { Leases, messageOf, type Controller } from '@kcm/core';
import {
  BEHAVIOUR_ANNOTATION,
  simulateMetrics,
  simulateStorage,
  startCluster,
  type Cluster,
  type SimulatedPod,
} from '@kcm/envtest';
import { controllers } from '@kcm/kube-controller-manager';
import { Registry } from 'prom-client';
import { writeCommands } from './commands.js';
import { commentary } from './commentary.js';
import { serveEndpoints } from './endpoints.js';
import { loadBalancers } from './load-balancers.js';
import { outages } from './outages.js';
import { suggestions } from './suggestions.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const LEASE = { namespace: 'kube-system', name: 'kube-controller-manager' };
const DEMO = new URL('../demo/', import.meta.url);
/** With the usual 50 s, and 300 s of toleration, a dead node's pods would take six minutes to move. */
const NODE_GRACE_MS = 25_000;
/** Long enough to be seen running. */
const JOB_POD_LIFE_MS = 2000;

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
  const registry = new Registry();
  let cluster: Cluster | undefined;
  try {
    console.log('Starting etcd, kube-apiserver, the scheduler and three simulated nodes…');
    cluster = await startCluster({
      nodes: 3,
      controllerManager: controllers.map(withShortGrace),
      controllerManagerOptions: { leaderElection: LEASE, freeze: false, registry },
      apiserverFlags: ['--default-unreachable-toleration-seconds=5'],
      signal: stop.signal,
    });
    await Promise.race([demonstrate(cluster, registry), interrupted]);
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

function withShortGrace(controller: Controller): Controller {
  return 'monitorGracePeriodMs' in controller.options
    ? controller.with({ monitorGracePeriodMs: NODE_GRACE_MS })
    : controller;
}

/** As those of Jobs and of Helm's hooks are. One with the annotation follows that instead. */
function isMeantToEnd({ metadata, spec }: SimulatedPod): boolean {
  return spec?.restartPolicy !== 'Always' && !metadata.annotations?.[BEHAVIOUR_ANNOTATION];
}

async function demonstrate(cluster: Cluster, registry: Registry): Promise<void> {
  cluster.nodes.behave({ exitCode: 0, afterMs: JOB_POD_LIFE_MS }, isMeantToEnd);
  const [endpoint] = await Promise.all([
    serveEndpoints(cluster, registry),
    simulateStorage(cluster, { defaultClass: 'marked' }),
    simulateMetrics(cluster),
  ]);
  const bin = await writeCommands(cluster, endpoint);
  const holder = (await cluster.client.get(Leases, LEASE))?.spec?.holderIdentity ?? 'unknown';
  console.log(`The manager holds the Lease as ${holder}, and runs every controller.`);

  console.log('\nRolling out a demo application:');
  await cluster.run([commentary(console.log), outages(cluster), loadBalancers]);
  await cluster.apply(new URL('application.yaml', DEMO));
  await cluster.kubectl('rollout', 'status', 'deployments', '--timeout=2m');
  // Any sooner, it would warn that the pods have no metrics.
  await cluster.apply(new URL('autoscaler.yaml', DEMO));
  console.log(`\n${await cluster.kubectl('get', 'deployments,services')}`);
  console.log(suggestions(cluster, bin));
}
