import * as core from '@kcm/core';
import type { Random } from '../chaos/random.js';
import {
  anyOf,
  anyQuantity,
  anySize,
  anyTime,
  INHERITED,
  INT32,
  INT64,
  longText,
  many,
  manyConditions,
  manyLabels,
  manyTerms,
  mapOf,
  ofPodSpec,
  set,
  type Extreme,
} from './extremes.fixture.js';

export interface Subject {
  readonly resource: core.Resource<core.WholeObject>;
  /** An ordinary object. Its `status` is written after it has been created. */
  readonly ordinary: (name: string) => object;
  readonly extremes: readonly Extreme[];
  /** Whether it belongs where a quota allows no pods: it asks for endless ones, or slows their admission. */
  readonly isApart?: boolean;
}

function template(app: string, restartPolicy = 'Always') {
  const containers = [{ name: 'constructor', image: 'app' }];
  return { metadata: { labels: { app } }, spec: { containers, restartPolicy } };
}

const selecting = (app: string) => ({
  selector: { matchLabels: { app } },
  template: template(app),
});
const running = (app: string) => ({ template: template(app, 'Never') });
const claim = () => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1' } } });

const OF_TEMPLATE = [anyOf(ofPodSpec(({ spec }) => spec.template.spec))];
const OF_SELECTOR: Extreme[] = [
  set({ 'spec.selector.matchExpressions': manyTerms }),
  ({ spec }) => {
    Object.assign(spec.selector.matchLabels, manyLabels());
    Object.assign(spec.template.metadata.labels, manyLabels());
  },
];
const OF_WORKLOAD = [
  ...OF_TEMPLATE,
  anyOf(OF_SELECTOR),
  set({ 'spec.minReadySeconds': INT32 - 1 }),
];
const CONDITIONS = set({ 'status.conditions': manyConditions });
const HISTORY = set({ 'spec.revisionHistoryLimit': INT32, 'status.collisionCount': INT32 });

export const SUBJECTS: readonly Subject[] = [
  {
    resource: core.Deployments,
    ordinary: (name) => ({ spec: { ...selecting(name), progressDeadlineSeconds: INT32 } }),
    extremes: [
      ...OF_WORKLOAD,
      CONDITIONS,
      HISTORY,
      set({ 'spec.strategy.rollingUpdate': { maxSurge: INT32, maxUnavailable: INT32 } }),
    ],
  },
  {
    resource: core.ReplicaSets,
    ordinary: (name) => ({ spec: selecting(name) }),
    extremes: [...OF_WORKLOAD, CONDITIONS, set({ 'status.observedGeneration': INT64 })],
  },
  {
    resource: core.ReplicationControllers,
    ordinary: (name) => ({ spec: { template: template(name) } }),
    extremes: [...OF_TEMPLATE, CONDITIONS],
  },
  {
    resource: core.StatefulSets,
    ordinary: (name) => ({ spec: selecting(name) }),
    extremes: [
      ...OF_WORKLOAD,
      CONDITIONS,
      HISTORY,
      set({ 'spec.ordinals.start': INT32, 'spec.updateStrategy.rollingUpdate.partition': INT32 }),
    ],
  },
  {
    resource: core.DaemonSets,
    ordinary: (name) => ({ spec: selecting(name) }),
    extremes: [
      ...OF_WORKLOAD,
      CONDITIONS,
      HISTORY,
      set({ 'spec.updateStrategy.rollingUpdate.maxUnavailable': INT32 }),
    ],
  },
  {
    resource: core.Jobs,
    ordinary: (name) => ({ spec: running(name) }),
    extremes: [
      ...OF_TEMPLATE,
      CONDITIONS,
      set({ 'spec.activeDeadlineSeconds': INT64, 'spec.backoffLimit': INT32 }),
      set({ 'spec.completionMode': 'Indexed', 'spec.completions': INT32, 'spec.parallelism': 1 }),
      set({ 'spec.ttlSecondsAfterFinished': INT32 }),
    ],
  },
  {
    resource: core.CronJobs,
    ordinary: (name) => ({ spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: running(name) } } }),
    extremes: [
      set({ 'status.lastScheduleTime': anyTime, 'status.lastSuccessfulTime': anyTime }),
      set({ 'spec.startingDeadlineSeconds': INT64, 'spec.successfulJobsHistoryLimit': INT32 }),
      set({
        'spec.schedule': (random: Random) =>
          random.pick([
            '0 0 31 2 *',
            `${many(() => '0', 20_000).join()} 0 1 1 *`,
            '@every 2000000h',
          ]),
      }),
    ],
  },
  ...[core.Deployments, core.StatefulSets].map((resource) => ({
    resource,
    isApart: true,
    ordinary: (name: string) => ({ spec: { ...selecting(name), replicas: INT32 } }),
    extremes:
      resource === core.StatefulSets
        ? [set({ 'spec.podManagementPolicy': 'Parallel' })]
        : [set({ 'spec.strategy.rollingUpdate.maxSurge': `${INT32}%` })],
  })),
  {
    resource: core.Jobs,
    isApart: true,
    ordinary: (name) => ({ spec: { ...running(name), parallelism: INT32, completions: INT32 } }),
    extremes: [set({ 'spec.completionMode': 'Indexed', 'spec.parallelism': 100_000 })],
  },
  {
    resource: core.Pods,
    ordinary: () => template('pods'),
    extremes: [
      ...ofPodSpec(({ spec }) => spec),
      set({
        'metadata.finalizers': ['batch.kubernetes.io/job-tracking'],
        'metadata.ownerReferences': [
          { apiVersion: 'batch/v1', kind: 'Job', name: '..', uid: 'constructor', controller: true },
        ],
      }),
      set({ 'spec.nodeName': 'nodes-0', 'spec.activeDeadlineSeconds': INT32 }),
      set({
        'status.conditions': (random: Random) => manyConditions(random, ['Ready']),
        'status.startTime': anyTime,
      }),
    ],
  },
  {
    resource: core.Services,
    ordinary: () => ({ spec: { selector: { app: 'pods' }, ports: [{ port: 80 }] } }),
    extremes: [
      set({ 'spec.selector': manyLabels }),
      set({ 'spec.publishNotReadyAddresses': true }),
      set({
        'spec.ports': many((i) => ({ name: `p${i}`, port: i + 1, targetPort: `p${i}` }), 1000),
      }),
    ],
  },
  {
    resource: core.Endpoints,
    ordinary: () => ({}),
    extremes: [
      set({
        subsets: [
          { addresses: many((i) => ({ ip: `10.9.${i >> 8}.${i & 255}` })), ports: [{ port: 1 }] },
        ],
      }),
    ],
  },
  {
    resource: core.HorizontalPodAutoscalers,
    ordinary: () => ({
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'replicasets-0' },
        maxReplicas: INT32,
      },
    }),
    extremes: [
      CONDITIONS,
      set({ 'status.lastScaleTime': anyTime, 'status.desiredReplicas': INT32 }),
      set({ 'spec.scaleTargetRef.kind': 'constructor' }),
      set({
        'spec.metrics': (random: Random) =>
          ['__proto__', ...INHERITED].map((name) => ({
            type: 'Resource',
            resource: { name, target: { type: 'AverageValue', averageValue: anyQuantity(random) } },
          })),
      }),
      set({
        'spec.behavior.scaleUp': (random: Random) => ({
          tolerance: anyQuantity(random),
          policies: many(() => ({ type: 'Percent', value: INT32, periodSeconds: 1800 })),
        }),
      }),
    ],
  },
  {
    resource: core.PodDisruptionBudgets,
    ordinary: () => ({ spec: { selector: {}, minAvailable: INT32 } }),
    extremes: [
      CONDITIONS,
      set({ 'spec.selector.matchExpressions': manyTerms }),
      set({
        'status.disruptedPods': (random: Random) =>
          mapOf(['__proto__', ...INHERITED, 'pods-0', ...many(String)], anyTime(random)),
      }),
    ],
  },
  {
    resource: core.ResourceQuotas,
    isApart: true,
    ordinary: () => ({ spec: { hard: { pods: `${INT64}` } } }),
    extremes: [
      ({ spec }, random) =>
        Object.assign(
          spec.hard,
          mapOf(['requests.storage', 'count/constructor'], anyQuantity(random)),
        ),
      ({ spec }) =>
        Object.assign(
          spec.hard,
          mapOf(
            many((i) => `count/k${i}.example.com`),
            '1',
          ),
        ),
    ],
  },
  {
    resource: core.PersistentVolumeClaims,
    ordinary: () => ({ spec: { ...claim(), storageClassName: '' } }),
    extremes: [
      CONDITIONS,
      set({ 'spec.resources.requests.storage': anySize }),
      set({ 'spec.selector.matchExpressions': manyTerms }),
      set({ 'spec.storageClassName': 'constructor' }),
      set({
        'spec.volumeName': '..',
        'metadata.annotations': { 'pv.kubernetes.io/bind-completed': 'yes' },
      }),
    ],
  },
  {
    resource: core.PersistentVolumes,
    ordinary: (volumeHandle) => ({
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1' },
        csi: { driver: 'constructor', volumeHandle },
      },
    }),
    extremes: [
      set({ 'spec.capacity.storage': anySize }),
      set({ 'spec.csi.volumeHandle': longText, 'spec.mountOptions': many(String) }),
      set({ 'spec.csi.volumeAttributes': mapOf(['__proto__', ...INHERITED]) }),
      set({ 'spec.claimRef': { namespace: '../..', name: '__proto__/?#', uid: 'constructor' } }),
      set({
        'spec.nodeAffinity.required.nodeSelectorTerms': () => [{ matchExpressions: manyTerms() }],
      }),
    ],
  },
  {
    resource: core.Nodes,
    ordinary: () => ({ spec: {} }),
    extremes: [
      set({ 'status.conditions': (random: Random) => manyConditions(random, ['Ready']) }),
      set({
        'spec.taints': (random: Random) =>
          [...INHERITED, ...many((i) => `t${i}`)].map((key) => ({
            key,
            effect: 'NoExecute',
            timeAdded: anyTime(random),
          })),
      }),
      set({
        'metadata.annotations': {
          'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
        },
        'status.volumesInUse': ['__proto__', ...many((i) => `kubernetes.io/csi/d^${i}`)],
        'status.volumesAttached': ['__proto__', ...INHERITED].map((name) => ({
          name,
          devicePath: '',
        })),
      }),
    ],
  },
  {
    resource: core.Namespaces,
    ordinary: () => ({}),
    extremes: [CONDITIONS, set({ 'spec.finalizers': many((i) => `example.com/f${i}`) })],
  },
  {
    resource: core.ServiceAccounts,
    ordinary: () => ({}),
    extremes: [
      set({ secrets: ['__proto__', '../..', '', ...many(String)].map((name) => ({ name })) }),
    ],
  },
  {
    resource: core.Secrets,
    ordinary: () => ({
      type: 'kubernetes.io/service-account-token',
      metadata: { annotations: { 'kubernetes.io/service-account.name': 'serviceaccounts-0' } },
    }),
    extremes: [set({ data: mapOf(['__proto__', ...INHERITED, ...many(String)], 'AAAA') })],
  },
  {
    resource: core.ClusterRoles,
    ordinary: (name) => ({
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { name } }] },
    }),
    extremes: [
      set({
        'aggregationRule.clusterRoleSelectors': many((i) => ({ matchLabels: { [`l${i}`]: 'v' } })),
      }),
    ],
  },
];
