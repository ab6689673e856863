import type { Deployment, Draft, Model, Service } from '@kcm/core';

export const NODES = 200;
/** It is copied for every other application, so each part of a name that varies has a fixed width. */
export const ORIGINAL = { namespace: 'team-000', name: 'app-00000', clusterIP: '10.96.100.100' };

export const appName = (app: number): string => `app-${String(app).padStart(5, '0')}`;
export const nodeName = (node: number): string => `node-${100 + (node % NODES)}`;

function container(name: string, port: number): Model<'V1Container'> {
  const probe = { httpGet: { path: '/healthz', port }, periodSeconds: 10 };
  return {
    name,
    image: `registry.example/shop/${name}:1.4.2`,
    args: [`--port=${port}`, '--config=/etc/app/config.yaml'],
    ports: [{ name, containerPort: port }],
    env: Array.from({ length: 12 }, (_, i) => ({
      name: `SETTING_${i}`,
      value: `a value of usual length for ${name} ${i}`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: probe,
    livenessProbe: probe,
    volumeMounts: [
      { name: 'config', mountPath: '/etc/app' },
      { name: 'scratch', mountPath: '/tmp' },
    ],
  };
}

/** Pods as people run them: two containers, probes, a dozen variables each, and volumes. */
export function deployment(replicas: number): Draft<Deployment> {
  const { namespace, name } = ORIGINAL;
  const volumes = [
    { name: 'config', configMap: { name } },
    { name: 'tls', secret: { secretName: name } },
    { name: 'scratch', emptyDir: {} },
  ];
  return {
    metadata: { namespace, name },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: {
          labels: { app: name, tier: 'web' },
          annotations: { 'prometheus.io/scrape': 'true' },
        },
        spec: { containers: [container('web', 8080), container('proxy', 9090)], volumes },
      },
    },
  };
}

export function service(): Draft<Service> {
  const { namespace, name, clusterIP } = ORIGINAL;
  return {
    metadata: { namespace, name },
    spec: { clusterIP, selector: { app: name }, ports: [{ port: 80, targetPort: 'web' }] },
  };
}
