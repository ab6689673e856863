import { deepEqual, own } from '@kcm/core';

type Fields = Readonly<Record<string, unknown>>;

const CONTAINER = {
  resources: {},
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
};
const PROBE = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
const FILES = { defaultMode: 0o644 };

/** What the apiserver fills into a pod template, by the name of the object or list that has the field. */
const DEFAULTS: Readonly<Record<string, Fields>> = {
  spec: {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
    volumeMode: 'Filesystem',
  },
  containers: CONTAINER,
  initContainers: CONTAINER,
  ports: { protocol: 'TCP' },
  livenessProbe: PROBE,
  readinessProbe: PROBE,
  startupProbe: PROBE,
  httpGet: { path: '/', scheme: 'HTTP' },
  grpc: { service: '' },
  fieldRef: { apiVersion: 'v1' },
  resourceFieldRef: { divisor: '0' },
  volumes: { emptyDir: {} },
  configMap: FILES,
  downwardAPI: FILES,
  projected: FILES,
  secret: FILES,
  hostPath: { type: '' },
  serviceAccountToken: { expirationSeconds: 3600 },
};

/** Whether a field of `object`, which a template holds under the name `holder`, is as the apiserver would fill it in. */
export function isDefault(holder: string, object: Fields, field: string): boolean {
  const defaults = own(DEFAULTS, holder);
  const isPullPolicy = defaults === CONTAINER && field === 'imagePullPolicy';
  return deepEqual(object[field], isPullPolicy ? pullPolicyOf(object.image) : own(defaults, field));
}

function pullPolicyOf(image: unknown): string {
  const [name = '', digest] = String(image).split('@');
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (digest ? '' : 'latest');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}
