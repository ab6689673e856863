import { expect } from '@jest/globals';
import { HorizontalPodAutoscalers } from '@kcm/core';
import { LOAD_ANNOTATION } from '@kcm/envtest';
import { deployments, template } from '../parity/workloads.fixture.js';

const CPU = {
  type: 'Resource',
  resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } },
};
const MEMORY = {
  type: 'Resource',
  resource: { name: 'memory', target: { type: 'AverageValue', averageValue: '1Gi' } },
};
const perPod = (name) => ({
  type: 'Pods',
  pods: { metric: { name }, target: { type: 'AverageValue', averageValue: '10' } },
});
const AN_HOUR = { scaleDown: { stabilizationWindowSeconds: 3600 } };

/**
 * Each autoscaler's Deployment begins with two pods, unless `replicas` says otherwise, which share
 * `load`. It comes to rest with `size` pods, and a condition that has `reason`.
 */
const AUTOSCALERS = {
  steady: { load: 'cpu=100m', size: 2, reason: 'DesiredWithinRange' },
  grown: {
    load: 'cpu=30m,memory=1536Mi,requests=30',
    spec: { metrics: [CPU, MEMORY, perPod('requests')] },
    size: 3,
    reason: 'ReadyForNewScale',
  },
  capped: { load: 'cpu=3', size: 3, reason: 'TooManyReplicas' },
  idle: { load: 'cpu=0', size: 1, reason: 'TooFewReplicas' },
  cooling: { load: 'cpu=10m', spec: { behavior: AN_HOUR }, size: 2, reason: 'ScaleDownStabilized' },
  disabled: { replicas: 0, size: 0, reason: 'ScalingDisabled' },
  blind: { spec: { metrics: [perPod('unknown')] }, size: 2, reason: 'FailedGetPodsMetric' },
  aimless: { target: 'gone', size: 2, reason: 'FailedGetScale' },
};

export async function autoscale(cluster, prefix, options = AUTOSCALERS.capped) {
  const { load = 'cpu=0', replicas = 2, target = 'web', spec, size, reason } = options;
  const web = deployments({ cluster, namespace: await cluster.namespace(prefix) });
  const pod = template();
  pod.spec.containers[0].resources = { requests: { cpu: '100m' } };
  await web.deploy({ replicas, template: pod }, { annotations: { [LOAD_ANNOTATION]: load } });
  await web.complete();
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: target };
  await cluster.client.create(HorizontalPodAutoscalers, {
    metadata: web.at,
    spec: { scaleTargetRef, maxReplicas: 3, metrics: [CPU], ...spec },
  });
  await web.when(({ spec }) => spec.replicas === size);
  await web.complete();
  await cluster.eventually(HorizontalPodAutoscalers, web.at, ({ status }) =>
    expect(status.conditions).toContainEqual(expect.objectContaining({ reason })),
  );
}

export function settleAutoscalers(cluster) {
  return Promise.all(
    Object.entries(AUTOSCALERS).map(([name, options]) => autoscale(cluster, name, options)),
  );
}
