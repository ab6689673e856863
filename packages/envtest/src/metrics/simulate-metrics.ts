import {
  allow,
  anything,
  APIServices,
  defineCustomController,
  onAbort,
  type ObjectName,
  type Term,
} from '@kcm/core';
import type { ClusterHandle } from '../cluster-handle.js';
import { eventually } from '../eventually.js';
import type { Undo } from '../proxy/faults.js';
import { watches } from './load.js';
import { Refusal } from './question.js';
import { Readings, type CustomSeries, type ExternalSeries, type PodUsage } from './readings.js';
import { GROUPS, MetricsServer, type MetricsApi } from './server.js';

const SERVICE = { namespace: 'kube-system', name: 'simulated-metrics' };

export interface MetricsOptions {
  /** Default: all three. */
  readonly apis?: readonly MetricsApi[];
  /** The versions of custom.metrics.k8s.io, the preferred one first. Default: both. */
  readonly customVersions?: readonly ('v1beta2' | 'v1beta1')[];
  /** The span that a pod's reading covers. Default: `0s`, so that a pod counts as soon as it is ready. */
  readonly window?: string;
}

/** A test's hold on the metrics server. In each setter, `undefined` gives the say back to annotations. */
export interface SimulatedMetrics {
  /** Sets what a pod that exists uses. An empty list means no reading, and a longer one duplicates. */
  setUsage(pod: ObjectName, usage: PodUsage | readonly PodUsage[] | undefined): void;
  setCustom(series: CustomSeries, value: string | undefined): void;
  setExternal(series: ExternalSeries, value: string | undefined): void;
  /** Holds back every reading of an API until undone. */
  hang(api: MetricsApi): Undo;
  /** Refuses every reading of an API until undone. */
  fail(api: MetricsApi, code?: number): Undo;
  /** Resolves when the server knows of every object that existed before the call. */
  refresh(): Promise<void>;
}

/**
 * Serves the three metrics APIs behind the cluster's aggregator, until the cluster stops. Running
 * pods are idle until the annotation `envtest.kcm.io/load=cpu=2,memory=1Gi,requests=50` says
 * otherwise. On a Deployment or ReplicaSet it is shared among the pods. On any object it also gives
 * that object's custom metrics, and on a Namespace the external ones.
 */
export async function simulateMetrics(
  cluster: ClusterHandle,
  options: MetricsOptions = {},
): Promise<SimulatedMetrics> {
  const { caches, reader, discovery } = await observe(cluster);
  const readings = new Readings();
  const { window = '0s' } = options;
  const server = new MetricsServer(cluster.tls, { caches, reader, discovery, readings, window });
  cluster.defer(() => {
    server.close();
  });
  await register(cluster, await server.listen(), options);
  return {
    setUsage: (pod, usage) => {
      readings.setUsage(pod, usage && [usage].flat());
    },
    setCustom: (series, value) => {
      readings.setSample(series, value);
    },
    setExternal: ({ namespace, metric, labels }, value) => {
      readings.setSample({ namespace, metric, labels }, value);
    },
    hang: (api) =>
      server.trouble(api, (undone) => new Promise<void>((resolve) => onAbort(undone, resolve))),
    fail: (api, code = 503) =>
      server.trouble(api, () => Promise.reject(new Refusal(code, 'a simulated failure'))),
    async refresh() {
      await Promise.all(Object.values(caches).map((cache) => cache.refresh()));
    },
  };
}

/** Borrows the caches of a controller that does nothing. */
function observe(cluster: ClusterHandle): Promise<Term<typeof watches>> {
  return new Promise((resolve, reject) => {
    const observer = defineCustomController({
      name: 'simulated-metrics',
      eventSource: false,
      permissions: [allow(anything, 'get')],
      watches,
      start: resolve,
    });
    const { kubeconfig } = cluster;
    const options = { kubeconfig, userAgent: 'envtest', useServiceAccountCredentials: false };
    cluster.run([observer], options).catch(reject);
  });
}

async function register(
  cluster: ClusterHandle,
  port: number,
  {
    apis = ['resource', 'custom', 'external'],
    customVersions = ['v1beta2', 'v1beta1'],
  }: MetricsOptions,
): Promise<void> {
  const served = apis.flatMap((api) =>
    (api === 'custom' ? customVersions : ['v1beta1']).map((version, rank) => ({
      group: GROUPS[api],
      version,
      versionPriority: 100 - rank,
    })),
  );
  await cluster.apply([
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: SERVICE,
      spec: { type: 'ExternalName', externalName: 'localhost' },
    },
    ...served.map((spec) => ({
      apiVersion: APIServices.apiVersion,
      kind: APIServices.kind,
      metadata: { name: `${spec.version}.${spec.group}` },
      spec: {
        ...spec,
        service: { ...SERVICE, port },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
      },
    })),
  ]);
  await eventually(async () => {
    const discovered = (await cluster.client.discover()).served;
    for (const { group, version } of served) {
      await cluster.client.getPath(`/apis/${group}/${version}`);
      if (!discovered.some((one) => one.group === group && one.version === version)) {
        throw new Error(`${group}/${version} is not in the apiserver's discovery`);
      }
    }
  });
}
