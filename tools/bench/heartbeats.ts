import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, Leases } from '@kcm/core';
import { startCluster, type Cluster } from '@kcm/envtest';
import { Contender, UNLIMITED, type Implementation } from './contender.js';
import { counted, inTurns, type Run, type Suite } from './suite.js';

const RENEWAL_MS = 10_000;
const ZONES = 4;

/** What it costs a manager to hear healthy nodes renew their Leases. */
export const heartbeats: Suite = async (run) => {
  const count = run.sized(1000);
  await using cluster = await startCluster({ audit: true, signal: run.signal });
  // One renewal period for them all, so that their renewals are spread over it as a real cluster's are.
  await inParallel(
    Array(count).keys(),
    async (i) => {
      await sleep((i * RENEWAL_MS) / count);
      const labels = { 'topology.kubernetes.io/zone': `zone-${i % ZONES}` };
      await cluster.nodes.add(`node-${i}`, { labels, heartbeatMs: RENEWAL_MS });
    },
    count,
  );
  for (const implementation of inTurns(run, run.rounds ?? 3)) {
    await measure(cluster, implementation, run, `${counted(count, 'nodes')} renewing every 10 s`);
  }
};

async function measure(
  cluster: Cluster,
  implementation: Implementation,
  run: Run,
  what: string,
): Promise<void> {
  const { results, signal, sized } = run;
  const writes = async (): Promise<number> =>
    (await cluster.requests()).filter(
      ({ userAgent, verb }) =>
        userAgent.startsWith('kube-controller-manager') &&
        !userAgent.endsWith('leader-election') &&
        !['get', 'list', 'watch'].includes(verb),
    ).length;
  await cluster.client.delete(Leases, {
    namespace: 'kube-system',
    name: 'kube-controller-manager',
  });
  const manager = await Contender.start(cluster, implementation, UNLIMITED);
  // It has settled when a whole renewal period brings no write: labels, ranges and events are done.
  let [before, written] = [-1, 0];
  while (written !== before) {
    before = await writes();
    await sleep(RENEWAL_MS, undefined, { signal });
    written = await writes();
  }
  const [durationMs, cpuBefore] = [sized(6) * RENEWAL_MS, manager.cpuSeconds];
  await sleep(durationMs, undefined, { signal });
  const cpuMs = ((manager.cpuSeconds - cpuBefore) * 1e6) / durationMs;
  results.add({ name: `${what}: CPU each second`, unit: 'ms', target: 0.5 }, implementation, cpuMs);
  results.add({ name: `${what}: writes`, unit: '' }, implementation, (await writes()) - written);
  await manager.stop();
}
