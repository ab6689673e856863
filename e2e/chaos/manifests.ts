import type { KubeObject } from '@kcm/core';

export interface App {
  readonly name: string;
  /** Absent when an autoscaler decides. */
  replicas?: number;
  version: number;
  port: number;
  readonly maxSurge: number;
  readonly maxUnavailable: number;
  /** Pins its pods, and gives them the claim of the app's name. */
  node?: string;
}

export function deploymentOf({ name, replicas, version, maxSurge, maxUnavailable, node }: App) {
  const labels = { app: name };
  const storage = node && {
    nodeSelector: { 'kubernetes.io/hostname': node },
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas,
      revisionHistoryLimit: 1,
      strategy: { rollingUpdate: { maxSurge, maxUnavailable } },
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { containers: [{ name: 'main', image: `app:${version}` }], ...storage },
      },
    },
  };
}

export function serviceOf({ name, port }: App) {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: name }, ports: [{ port: 80, targetPort: port }] },
  };
}

/** It asks for one pod for each CPU of load. */
export function autoscalerOf({ name }: App) {
  const target = { type: 'AverageValue', averageValue: '1' };
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name },
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
      maxReplicas: 4,
      metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }],
      behavior: { scaleDown: { stabilizationWindowSeconds: 0 } },
    },
  };
}

export function referenceTo(secret: KubeObject) {
  const { name, uid } = secret.metadata;
  return { apiVersion: 'v1', kind: 'Secret', name, uid, blockOwnerDeletion: true };
}
