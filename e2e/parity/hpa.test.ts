import { expect } from '@jest/globals';
import { HorizontalPodAutoscalers } from '@kcm/core';
import { consistently, simulateMetrics, type SimulatedMetrics } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { CPU, QUEUE, stageWorkload } from './hpa-workload.fixture.js';

let metrics: SimulatedMetrics;

const { scenario, difference } = parity({
  controllers: ['horizontal-pod-autoscaler-controller'],
  flags: [
    '--horizontal-pod-autoscaler-sync-period=1s',
    '--horizontal-pod-autoscaler-downscale-stabilization=0s',
    '--horizontal-pod-autoscaler-tolerance=0.2',
    '--horizontal-pod-autoscaler-cpu-initialization-period=1m',
    '--horizontal-pod-autoscaler-initial-readiness-delay=10s',
    '--concurrent-horizontal-pod-autoscaler-syncs=3',
  ],
  // The random cases use the newer version.
  prepare: async (cluster) =>
    (metrics = await simulateMetrics(cluster, { customVersions: ['v1beta1'] })),
});

scenario('follows the load up, doubling at most, and down again', async (scene) => {
  const web = await stageWorkload(metrics, scene, '400m');
  await web.autoscale();
  await web.reaches(10);
  const why = 'cpu resource utilization (percentage of request) above target';
  for (const size of [4, 8, 10])
    await web.records('SuccessfulRescale', `New size: ${size}; reason: ${why}`);
  await web.says('ScalingLimited', { status: 'True', reason: 'TooManyReplicas' });
  expect(await scene.cluster.kubectl('get', 'hpa', '-n', scene.namespace)).toContain(
    'cpu: 400%/50%',
  );

  web.use('10m');
  await web.reaches(1);
  await web.records('SuccessfulRescale', 'New size: 1; reason: All metrics below target');
});

scenario(
  'leaves a reading within the tolerance alone, and writes no status twice',
  async (scene) => {
    const web = await stageWorkload(metrics, scene, '59m');
    await web.autoscale();
    const { metadata } = await web.says('AbleToScale', { reason: 'ReadyForNewScale' });
    const version = async () =>
      (await scene.cluster.client.get(HorizontalPodAutoscalers, metadata))!.metadata
        .resourceVersion;
    await consistently(async () => expect(await version()).toBe(metadata.resourceVersion), {
      forMs: 2500,
    });
    expect(await web.size()).toBe(2);
  },
);

scenario('counts its own recent changes against a policy', async (scene) => {
  const web = await stageWorkload(metrics, scene, '400m');
  await web.autoscale({
    behavior: { scaleUp: { policies: [{ type: 'Pods', value: 3, periodSeconds: 1800 }] } },
  });
  await web.reaches(5);
  await web.says('AbleToScale', { reason: 'ReadyForNewScale' });
  await web.says('ScalingLimited', { status: 'True', reason: 'ScaleUpLimit' });
  expect(await web.size()).toBe(5);
});

scenario('holds a peak for the stabilization window', async (scene) => {
  const web = await stageWorkload(metrics, scene, '100m');
  await web.autoscale({ behavior: { scaleDown: { stabilizationWindowSeconds: 3600 } } });
  await web.reaches(4);
  web.use('1m');
  await web.says('AbleToScale', { reason: 'ScaleDownStabilized' });
  expect(await web.size()).toBe(4);
});

scenario('scales up but not down while one metric fails', async (scene) => {
  const web = await stageWorkload(metrics, scene, '1m');
  await web.autoscale({ metrics: [CPU, QUEUE] });
  const cause = `unable to get external metric ${scene.namespace}/queue/nil: no metrics returned from external metrics API`;
  await web.says('ScalingActive', { status: 'False', reason: 'FailedGetExternalMetric' });
  await web.records('FailedGetExternalMetric', cause);
  await web.records(
    'FailedComputeMetricsReplicas',
    `invalid metrics (1 invalid out of 2), first error is: failed to get queue external metric value: failed to get queue external metric: ${cause}`,
  );
  expect(await web.size()).toBe(2);
  web.use('100m');
  await web.reaches(4);
});

scenario('reads version v1beta1 of the custom metrics API', async (scene) => {
  const web = await stageWorkload(metrics, scene);
  const { namespace } = scene;
  const metric = { name: 'hits' };
  for (const name of ['a', 'b']) metrics.setCustom({ namespace, name, metric: 'hits' }, '1.5k');
  metrics.setCustom(
    { namespace, resource: 'ingresses.networking.k8s.io', name: 'front', metric: 'hits' },
    '1Ki',
  );
  const describedObject = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: 'front' };
  await web.autoscale({
    metrics: [
      { type: 'Pods', pods: { metric, target: { type: 'AverageValue', averageValue: '1e3' } } },
      {
        type: 'Object',
        object: { metric, describedObject, target: { type: 'Value', value: '2k' } },
      },
    ],
  });
  await web.reaches(3);
  const { status } = await web.says('ScalingActive', { status: 'True' });
  expect(status!.currentMetrics).toMatchObject([
    { pods: { current: { averageValue: '1500' } } },
    { object: { current: { value: '1024' } } },
  ]);
});

scenario('brings a size within its bounds before it reads any metric', async (scene) => {
  const web = await stageWorkload(metrics, scene);
  await web.autoscale({ minReplicas: 5, metrics: [QUEUE] });
  await web.reaches(5);
  await web.records(
    'SuccessfulRescale',
    'New size: 5; reason: Current number of replicas below Spec.MinReplicas',
  );
});

scenario('stops two autoscalers that share pods until one is deleted', async (scene) => {
  const web = await stageWorkload(metrics, scene);
  const { namespace } = scene;
  for (const name of ['web', 'other']) await web.autoscale({}, name);
  const either = `${namespace}/(web|other)`;
  const message = expect.stringMatching(
    `^pods by selector app=web are controlled by multiple HPAs: \\[${either} ${either}\\]$`,
  );
  for (const name of ['web', 'other'])
    await web.says(
      'ScalingActive',
      { status: 'False', reason: 'AmbiguousSelector', message },
      name,
    );
  web.use('100m');
  await consistently(async () => expect(await web.size()).toBe(2), { forMs: 1500 });
  await scene.cluster.client.delete(HorizontalPodAutoscalers, { namespace, name: 'other' });
  await web.reaches(4);
});

for (const [what, scaleTargetRef, cause] of [
  [
    'does not exist',
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'gone' },
    // The words are the server's, and an older one names the subresource.
    'deployments(/scale)?.apps "gone" not found',
  ],
  [
    'is of an unknown kind',
    { apiVersion: 'apps/v1', kind: 'Herd', name: 'web' },
    'no matches for kind "Herd" in group "apps"',
  ],
  [
    'has no scale',
    { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'web' },
    'the server could not find the requested resource',
  ],
] as const) {
  scenario(`reports a target that ${what}`, async (scene) => {
    const web = await stageWorkload(metrics, scene);
    await web.autoscale({ scaleTargetRef });
    const message = expect.stringMatching(
      `^the HPA controller was unable to get the target's current scale: ${cause}$`,
    );
    await web.says('AbleToScale', { status: 'False', reason: 'FailedGetScale', message });
    await web.records('FailedGetScale', expect.stringMatching(`^${cause}$`));
  });
}

difference(
  'a huge reading scales up, and the status shows the largest number that fits',
  async (scene) => {
    const web = await stageWorkload(metrics, scene, '9E');
    await web.autoscale();
    await web.reaches(10);
    const { status } = await web.says('ScalingLimited', { reason: 'TooManyReplicas' });
    expect(status!.currentMetrics![0]!.resource!.current).toEqual({
      averageUtilization: 2147483647,
      averageValue: '9223372036854775807m',
    });
  },
);

difference("a pod that is not the target's is named in a warning", async (scene) => {
  const web = await stageWorkload(metrics, scene, '100m');
  await web.addPod('stray', [
    { apiVersion: 'batch/v1', kind: 'Job', name: 'backup', uid: 'u', controller: true },
  ]);
  await web.autoscale();
  await web.reaches(6);
  await web.records('ForeignPodsSelected', expect.stringMatching(/: stray \(Job backup\)$/));
});

scenario(
  'says that the metrics APIs are not installed',
  async (scene) => {
    const web = await stageWorkload(metrics, scene);
    await scene.cluster.kubectl(
      'delete',
      'apiservice',
      ...['', 'custom.', 'external.'].map((api) => `v1beta1.${api}metrics.k8s.io`),
    );
    const pods = { metric: { name: 'hits' }, target: QUEUE.external.target };
    await web.autoscale({ metrics: [CPU, QUEUE, { type: 'Pods', pods }] });
    const unknown = 'the server could not find the requested resource';
    await web.records(
      'FailedGetResourceMetric',
      `failed to get cpu utilization: unable to get metrics for resource cpu: unable to fetch metrics from resource metrics API: ${unknown} (get pods.metrics.k8s.io)`,
    );
    await web.records(
      'FailedGetExternalMetric',
      expect.stringContaining(`${unknown} (get queue.external.metrics.k8s.io)`),
    );
  },
  { alone: true },
);
