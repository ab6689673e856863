import { expect } from '@jest/globals';
import {
  conditionOf,
  controllerReference,
  Deployments,
  Events,
  HorizontalPodAutoscalers,
  Pods,
  ReplicaSets,
  timestamp,
} from '@kcm/core';
import { eventually, type Cluster, type SimulatedMetrics } from '@kcm/envtest';

const labels = { app: 'web' };
const containers = [{ name: 'app', image: 'x', resources: { requests: { cpu: '100m' } } }];
export const CPU = {
  type: 'Resource',
  resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } },
};
export const QUEUE = {
  type: 'External',
  external: { metric: { name: 'queue' }, target: { type: 'AverageValue', averageValue: '10' } },
};

/** A Deployment of two ready pods that no controller runs, so that only the autoscaler changes anything. */
export async function stageWorkload(
  metrics: SimulatedMetrics,
  { cluster, namespace }: { cluster: Cluster; namespace: string },
  cpu = '50m',
) {
  const { client } = cluster;
  const at = { namespace, name: 'web' };
  const spec = {
    replicas: 2,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  const deployment = await client.create(Deployments, { metadata: at, spec });
  await client.patch(Deployments, at, { status: { replicas: 2 } }, { subresource: 'status' });
  const ownerReferences = [controllerReference(Deployments, deployment)];
  const replicaSet = await client.create(ReplicaSets, {
    metadata: { ...at, ownerReferences },
    spec,
  });
  const use = (name: string, cpu: string) =>
    metrics.setUsage({ namespace, name }, { containers: { app: { cpu } } });
  const addPod = async (
    name: string,
    ownerReferences = [controllerReference(ReplicaSets, replicaSet)],
  ) => {
    const metadata = { namespace, name, labels, ownerReferences };
    const startTime = timestamp(Date.now() - 3_600_000);
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: startTime }];
    use(name, cpu);
    await client.create(Pods, { metadata, spec: { containers } });
    await client.patch(
      Pods,
      metadata,
      { status: { phase: 'Running', startTime, conditions } },
      { subresource: 'status' },
    );
  };
  for (const name of ['a', 'b']) await addPod(name);
  const size = async () => (await client.get(Deployments, at))!.spec!.replicas;
  return {
    addPod,
    size,
    use: (cpu: string) => ['a', 'b'].forEach((name) => use(name, cpu)),
    reaches: (replicas: number) => eventually(async () => expect(await size()).toBe(replicas)),
    autoscale: (more = {}, name = 'web') =>
      client.create(HorizontalPodAutoscalers, {
        metadata: { namespace, name },
        spec: {
          scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
          maxReplicas: 10,
          metrics: [CPU],
          ...more,
        },
      }),
    says: (type: string, expected: Record<string, unknown>, name = 'web') =>
      cluster.eventually(HorizontalPodAutoscalers, { namespace, name }, (autoscaler) =>
        expect(conditionOf(autoscaler, type)).toMatchObject(expected),
      ),
    records: (reason: string, message: unknown) =>
      eventually(async () => {
        const { items } = await client.list(Events, { namespace });
        expect(items).toContainEqual(
          expect.objectContaining({
            reason,
            message,
            source: { component: 'horizontal-pod-autoscaler' },
          }),
        );
      }),
  };
}
