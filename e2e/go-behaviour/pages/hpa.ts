import { expect } from '@jest/globals';
import { Deployments, HorizontalPodAutoscalers, Pods } from '@kcm/core';
import { eventually, simulateMetrics } from '@kcm/envtest';
import { QUEUE, stageWorkload } from '../../parity/hpa-workload.fixture.js';
import { page, settlesAt, stays } from '../page.js';

const period = (duration) => `--horizontal-pod-autoscaler-sync-period=${duration}`;
let metrics;
const { row, rowAlone } = page('hpa', {
  controllers: ['horizontalpodautoscaling'],
  flags: [period('2s'), '--horizontal-pod-autoscaler-downscale-stabilization=0s'],
  async prepare(cluster) {
    metrics ??= await simulateMetrics(cluster);
  },
});

async function stage(scene, cpu?, queue?) {
  const { cluster, namespace } = scene;
  metrics.setExternal({ namespace, metric: 'queue' }, queue);
  const at = { namespace, name: 'web' };
  return {
    ...(await stageWorkload(metrics, scene, cpu)),
    at,
    status: async () => (await cluster.client.get(HorizontalPodAutoscalers, at)).status,
    setStatus: (kind, name, status) =>
      cluster.client.patch(kind, { namespace, name }, { status }, { subresource: 'status' }),
  };
}

row('Huge readings', async (scene) => {
  const web = await stage(scene, '9E');
  await web.autoscale();
  await web.reaches(1);
});

row('No ready pod, and a reading above a Value target', async (scene) => {
  const web = await stage(scene, undefined, '100');
  for (const pod of ['a', 'b'])
    await web.setStatus(Pods, pod, { conditions: [{ type: 'Ready', status: 'False' }] });
  const external = { ...QUEUE.external, target: { type: 'Value', value: '10' } };
  await web.autoscale({ metrics: [{ ...QUEUE, external }] });
  await web.reaches(1);
});

row('No replicas, and an AverageValue status', async (scene) => {
  const web = await stage(scene, undefined, '20');
  await web.setStatus(Deployments, 'web', { replicas: 0 });
  await web.autoscale({ metrics: [QUEUE] });
  // What an infinity becomes as an integer depends on the processor.
  await eventually(async () =>
    expect((await web.status()).currentMetrics[0].external.current.averageValue).toMatch(
      /^-?922337203685477580\dm$/,
    ),
  );
});

row('A reading without a value', async (scene) => {
  const web = await stage(scene, undefined, null);
  await web.autoscale({ metrics: [QUEUE] });
  await web.reaches(1);
});

row('A resize whose answer was lost', async (scene) => {
  const web = await stage(scene, '900m');
  const { go, namespace } = scene;
  go.proxy.inject(
    { verb: 'update', subresource: 'scale', namespace },
    { type: 'timeout', times: 1 },
  );
  await web.autoscale({
    behavior: { scaleUp: { policies: [{ type: 'Pods', value: 1, periodSeconds: 1800 }] } },
  });
  await settlesAt(web.size, 4);
});

row('An autoscaler whose target is gone', async (scene) => {
  const web = await stage(scene);
  const { client } = scene.cluster;
  const metadata = { ...web.at, name: 'twin' };
  await client.create(Deployments, {
    metadata,
    spec: (await client.get(Deployments, web.at)).spec,
  });
  await web.autoscale(
    { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'twin' } },
    'twin',
  );
  await web.says('ScalingActive', { status: 'True' }, 'twin');
  await client.delete(Deployments, metadata);
  await web.says('AbleToScale', { reason: 'FailedGetScale' }, 'twin');
  await web.autoscale();
  await web.says('ScalingActive', { reason: 'AmbiguousSelector' });
});

rowAlone('A new autoscaler', async (scene) => {
  await scene.start({ flags: [period('20s')] });
  const web = await stage(scene, '100m');
  await web.autoscale();
  await stays(web.size, 2, 10_000);
  await web.reaches(4);
});

rowAlone('A new leader', async (scene) => {
  const other = { ...scene, namespace: await scene.cluster.namespace() };
  const [idle, overlapped] = [await stage(scene, '1m'), await stage(other, '100m')];
  await idle.autoscale({ minReplicas: 2 });
  for (const name of ['first', 'second']) await overlapped.autoscale({}, name);
  await scene.start({ flags: [period('2s'), '--concurrent-horizontal-pod-autoscaler-syncs=1'] });
  await idle.says('AbleToScale', { reason: 'ScaleDownStabilized' });
  await overlapped.reaches(4);
  await overlapped.says('ScalingActive', { reason: 'AmbiguousSelector' }, 'first');
});
