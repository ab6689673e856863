import { Deployments, Pods } from '@kcm/core';
import { eventually, type Cluster } from '@kcm/envtest';
import { BESIDE_GO } from '@kcm/kube-controller-manager';
import { deploymentOf } from '../chaos/activities/manifests.js';
import { startManager, type ManagerProcessOptions } from '../harness/manager-process.js';

/** Starts the built program with the twelve controllers that run beside Go, for as long as the cluster lasts. */
export function runProgram(cluster: Cluster, options: Partial<ManagerProcessOptions> = {}) {
  const manager = startManager(cluster, { controllers: BESIDE_GO, ...options });
  cluster.defer(() => manager.stop('SIGKILL'));
  return manager;
}

export function deploy(cluster: Cluster, namespace: string, name: string, replicas = 1) {
  const app = { name, replicas, version: 1, port: 80, maxSurge: 1, maxUnavailable: 0 };
  const { apiVersion, kind } = Deployments;
  return cluster.apply({ apiVersion, kind, ...deploymentOf(app, namespace) });
}

export async function countPods(cluster: Cluster, namespace: string) {
  return (await cluster.client.list(Pods, { namespace })).items.length;
}

/** Resolves when a new Deployment in a new namespace has its pod. */
export async function deployAndAwait(cluster: Cluster) {
  const namespace = await cluster.namespace();
  await deploy(cluster, namespace, 'web');
  await eventually(async () => (await countPods(cluster, namespace)) === 1);
}
