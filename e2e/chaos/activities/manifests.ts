import { Deployments, Services } from '@kcm/core';
import { namespace, type User } from './user.js';

export const DRIVER = 'csi.envtest.example';
export const STORAGE = { accessModes: ['ReadWriteOnce'], size: { storage: '1Gi' } };
export const ROLLING = { version: 0, port: 8080, maxSurge: 1, maxUnavailable: 0 };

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

/** Its pods leave a silent node a second after the taint. */
export function templateOf(app: string, version: number, spec: object = {}) {
  const tolerations = ['unreachable', 'not-ready'].map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 1,
  }));
  const containers = [{ name: 'main', image: `app:${version}` }];
  return { metadata: { labels: { app } }, spec: { containers, tolerations, ...spec } };
}

export function deploymentOf(app: App, into = namespace) {
  const { name, replicas, version, maxSurge, maxUnavailable, node } = app;
  const storage = node && {
    nodeSelector: { 'kubernetes.io/hostname': node },
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
  };
  return {
    metadata: { namespace: into, name },
    spec: {
      replicas,
      revisionHistoryLimit: 1,
      strategy: { rollingUpdate: { maxSurge, maxUnavailable } },
      selector: { matchLabels: { app: name } },
      template: templateOf(name, version, storage || {}),
    },
  };
}

/** Changes an app, and applies its Deployment and Service. */
export async function deploy(user: User, app: App, changes: Partial<App> = {}, into = namespace) {
  user.setting.note(`apply ${app.name} ${JSON.stringify(changes)}`);
  const { name, port } = Object.assign(app, changes);
  await user.apply(Deployments, deploymentOf(app, into));
  await user.apply(Services, {
    metadata: { namespace: into, name },
    spec: { selector: { app: name }, ports: [{ port: 80, targetPort: port }] },
  });
}
