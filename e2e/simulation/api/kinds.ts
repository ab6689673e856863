import * as core from '@kcm/core';
import { isRecord, type Resource } from '@kcm/core';
import { merged } from './patches.js';
import type { ApiObject, Fields } from './store.js';

/** Every built-in kind can be stored. Those in `RULES` also behave as their own. */
export const RESOURCES = Object.values<unknown>(core).filter(
  (value): value is Resource => isRecord(value) && 'plural' in value && 'select' in value,
);

interface Rules {
  /** The defaults that some controller reads. */
  readonly spec?: Fields | ((spec: Fields) => Fields);
  /** What a new object's status is. If there is one, only the subresource changes it. */
  readonly status?: Fields;
  readonly hasGeneration?: true;
  /** The fields of the status that are stored even when they are 0. */
  readonly zeroes?: readonly string[];
}

const POD = {
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  terminationGracePeriodSeconds: 30,
};
const template = { spec: POD };
const workload = (spec: Rules['spec'], ...zeroes: string[]): Rules => ({
  spec,
  status: {},
  hasGeneration: true,
  zeroes,
});
const rolling = (strategy: unknown, rollingUpdate: Fields) =>
  ((strategy as Fields | undefined)?.type ?? 'RollingUpdate') === 'RollingUpdate'
    ? { type: 'RollingUpdate', rollingUpdate }
    : {};

const RULES: Partial<Record<string, Rules>> = {
  CronJob: workload({
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  }),
  DaemonSet: workload(
    ({ updateStrategy }) => ({
      template,
      revisionHistoryLimit: 10,
      updateStrategy: rolling(updateStrategy, { maxSurge: 0, maxUnavailable: 1 }),
    }),
    ...['currentNumberScheduled', 'desiredNumberScheduled', 'numberMisscheduled', 'numberReady'],
  ),
  Deployment: workload(({ strategy }) => ({
    template,
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
    strategy: rolling(strategy, { maxSurge: '25%', maxUnavailable: '25%' }),
  })),
  Job: workload(({ parallelism, podFailurePolicy }) => ({
    template,
    parallelism: 1,
    ...(parallelism === undefined && { completions: 1 }),
    backoffLimit: 6,
    completionMode: 'NonIndexed',
    suspend: false,
    manualSelector: false,
    podReplacementPolicy: podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
  })),
  Namespace: { status: { phase: 'Active' } },
  Node: { spec: {}, status: {} },
  PersistentVolume: {
    spec: { persistentVolumeReclaimPolicy: 'Retain', volumeMode: 'Filesystem' },
    status: { phase: 'Pending' },
  },
  PersistentVolumeClaim: { spec: { volumeMode: 'Filesystem' }, status: { phase: 'Pending' } },
  Pod: { spec: POD, status: { phase: 'Pending', qosClass: 'BestEffort' }, hasGeneration: true },
  PodDisruptionBudget: workload(
    {},
    ...['currentHealthy', 'desiredHealthy', 'disruptionsAllowed', 'expectedPods'],
  ),
  ReplicaSet: workload({ template, replicas: 1 }, 'replicas'),
  ResourceQuota: { status: {} },
  Service: {
    spec: { type: 'ClusterIP', ipFamilies: ['IPv4'], ipFamilyPolicy: 'SingleStack' },
    status: { loadBalancer: {} },
  },
  StatefulSet: workload(
    ({ updateStrategy }) => ({
      template,
      replicas: 1,
      revisionHistoryLimit: 10,
      podManagementPolicy: 'OrderedReady',
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
      updateStrategy: updateStrategy ? {} : rolling({}, { partition: 0 }),
    }),
    ...['replicas', 'availableReplicas'],
  ),
  VolumeAttachment: { status: { attached: false } },
};

/** These are pointers in Go, so their 0 differs from their absence. */
const OPTIONAL_COUNTS = ['collisionCount', 'ready', 'terminating', 'terminatingReplicas'];
/** Go leaves these out when they are empty. Its structs stay, however empty. */
const MAPS = ['annotations', 'disruptedPods', 'hard', 'labels', 'nodeSelector', 'used'];

export function rulesOf({ kind }: { kind: string }): Rules {
  return RULES[kind] ?? {};
}

/** An object as it is after decoding and defaulting. It shares nothing that may be changed. */
export function normalized(sent: ApiObject): ApiObject {
  const object = pruned(sent) as ApiObject;
  const { spec, zeroes } = rulesOf(object);
  if (spec) {
    const given = object.spec ?? {};
    object.spec = merged(typeof spec === 'function' ? spec(given) : spec, given) as Fields;
  }
  if (object.kind === 'Service') {
    const ports = object.spec!.ports as Fields[] | undefined;
    for (const port of ports ?? []) Object.assign(port, merged({ protocol: 'TCP' }, port));
  }
  if (object.kind === 'StorageClass') {
    return { reclaimPolicy: 'Delete', volumeBindingMode: 'Immediate', ...object } as ApiObject;
  }
  if (zeroes) {
    const kept = Object.entries(object.status ?? {}).filter(
      ([field, value]) => (value !== 0 && value !== '') || OPTIONAL_COUNTS.includes(field),
    );
    object.status = Object.fromEntries([...zeroes.map((field) => [field, 0]), ...kept]);
  }
  return object;
}

function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(pruned);
  if (!isRecord(value)) return value;
  const result: Fields = {};
  for (const field in value) {
    const inner = value[field];
    if (inner === null || inner === undefined) continue;
    if ((Array.isArray(inner) || MAPS.includes(field)) && Object.keys(inner).length === 0) continue;
    result[field] = pruned(inner);
  }
  return result;
}
