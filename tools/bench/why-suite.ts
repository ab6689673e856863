import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Deployments, inParallel, Pods, Services } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { Contender, UNLIMITED } from './contender.js';
import { secondsFor } from './results.js';
import { PATIENCE } from './stage.js';
import { counted, type Suite } from './suite.js';
import { appName, deployment, ORIGINAL, service } from './workload.js';

const PLUGIN = fileURLToPath(
  new URL('../../apps/kube-controller-manager/bin/kubectl-why.js', import.meta.url),
);
const REPLICAS = 5;
const WAITING_OR_STUCK = 2;

/** Times `kubectl why` from start to exit, on a cluster that Go runs. One application cannot pull its image. */
export const why: Suite = async ({ results, signal, sized, rounds = 5 }) => {
  const apps = sized(30);
  await using cluster = await startCluster({ nodes: 3, signal });
  const { client } = cluster;
  const manager = await Contender.start(cluster, 'go', [...UNLIMITED, '--leader-elect=false']);
  const namespace = await cluster.namespace();
  cluster.nodes.behave({ waiting: 'ImagePullBackOff' }, { labels: { app: appName(0) } });
  await inParallel(Array(apps).keys(), async (app) => {
    const copyOf = <T>(original: T): T =>
      JSON.parse(
        JSON.stringify(original, (key, value: unknown) => (key === 'clusterIP' ? undefined : value))
          .replaceAll(ORIGINAL.name, appName(app))
          .replaceAll(ORIGINAL.namespace, namespace),
      ) as T;
    await client.create(Deployments, copyOf(deployment(REPLICAS)));
    await client.create(Services, copyOf(service()));
  });
  await eventually(async () => {
    const { items } = await client.list(Pods.select('status.startTime'), { namespace });
    return items.filter(({ status }) => status?.startTime).length === apps * REPLICAS;
  }, PATIENCE);
  await manager.quiet();

  const ask = (...words: string[]): Promise<void> =>
    new Promise((resolve, reject) => {
      const args = [PLUGIN, ...words, '-n', namespace, '--kubeconfig', cluster.kubeconfig];
      execFile(process.execPath, args, { env: {}, signal }, (error, stdout, stderr) => {
        if (error?.code === WAITING_OR_STUCK && stdout.includes('cannot be pulled')) resolve();
        else reject(new Error(`kubectl why did not find the cause: ${stdout}${stderr}`));
      });
    });
  const size = `${counted(apps, 'applications')} and ${counted(apps * REPLICAS, 'pods')}`;
  for (let round = 0; round < rounds; round++) {
    for (const [what, words] of [
      ['one Deployment', [`deploy/${appName(0)}`]],
      ['the namespace', []],
    ] as const) {
      const name = `kubectl why, among ${size}: ${what} (target: 2 s)`;
      results.add({ name, unit: 's' }, 'ours', await secondsFor(() => ask(...words)));
    }
  }
};
