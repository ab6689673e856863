import { expect, it } from '@jest/globals';
import { object, play } from './writes.fixture.js';

const holds = (type, reason?) => ({ type, status: 'True', reason });
const READY = { phase: 'Running', conditions: [holds('Ready')] };
const deleted = (one, grace = 30) => ({
  ...one,
  metadata: { ...one.metadata, deletionTimestamp: 'now', deletionGracePeriodSeconds: grace },
});
const pod = (name, owner, status = READY, metadata = {}) =>
  object('Pod', name, owner, { metadata, spec: { nodeName: 'n' }, status });

const node = (name, isReady, spec = {}) =>
  object('Node', name, '', { spec, status: { conditions: isReady ? [holds('Ready')] : [] } });
const TAINTED = { taints: [{ effect: 'NoExecute' }] };
const beats = (...seconds) =>
  seconds.map((second) => [
    second,
    object('Lease', 'n', '', {
      metadata: { uid: 'lease', namespace: 'kube-node-lease' },
      spec: { renewTime: new Date(second * 1000).toISOString() },
    }),
  ]);
const evicted = pod('p', 'Job/j', {
  conditions: [holds('DisruptionTarget', 'DeletionByTaintManager')],
});
const alive = [node('n', true), beats(0)];

const member = pod('db-0', 'StatefulSet/db');
const stateful = (replicas, whenScaled, whenDeleted = 'Retain') =>
  object('StatefulSet', 'db', '', {
    spec: { replicas, persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted } },
  });
const claim = (name, volumeName?) =>
  object('PersistentVolumeClaim', name, '', {
    metadata: { labels: { app: 'db' } },
    spec: { volumeName },
  });
const volume = (uid, phase = 'Bound') =>
  object('PersistentVolume', 'disk', '', { spec: { claimRef: { uid } }, status: { phase } });
const daemons = (maxSurge, ...names) => [
  object('DaemonSet', 'd', '', { spec: { updateStrategy: { rollingUpdate: { maxSurge } } } }),
  names.map((name) => pod(name, 'DaemonSet/d')),
];

const job = (succeeded = 0, uids = []) =>
  object('Job', 'j', '', {
    spec: { parallelism: 2 },
    status: { succeeded, uncountedTerminatedPods: { succeeded: uids } },
  });
const TRACKED = { finalizers: ['batch.kubernetes.io/job-tracking'] };
const ended = (metadata = {}) => pod('p', 'Job/j', { phase: 'Succeeded' }, metadata);
const worker = (name, index?) =>
  pod(name, 'Job/j', READY, { annotations: { 'batch.kubernetes.io/job-completion-index': index } });
const recorded = [job(), ended(TRACKED), job(0, ['p'])];
const run = (name, minute) =>
  object('Job', name, 'cron', {
    metadata: {
      annotations: {
        'batch.kubernetes.io/cronjob-scheduled-timestamp': `2030-01-01T00:${minute}Z`,
      },
    },
  });

const budget = (disruptionsAllowed, disruptedPods?) =>
  object('PodDisruptionBudget', 'app', '', {
    spec: { minAvailable: 1 },
    status: { disruptionsAllowed, disruptedPods },
  });
const guarded = (name) => pod(name, 'Job/none', READY, { labels: { app: 'app' } });
const charged = [guarded('a'), guarded('b'), budget(1), budget(0, { a: 'now' })];
const quota = (used) =>
  object('ResourceQuota', 'quota', '', {
    status: { hard: { 'count/configmaps': '1' }, used: { 'count/configmaps': `${used}` } },
  });
const setting = (name) => object('ConfigMap', name);

it.each([
  ['a second name for an ordinal', 'ordinal', [member, pod('db-x-0', 'StatefulSet/db')]],
  ['a forced deletion', 'ordinal', [alive, member, deleted(member, 0)]],
  ['a removal from a silent node', 'ordinal', [alive, deleted(member), 9, node('n'), 'db-0']],
  ['a retained claim deleted', 'claim', [stateful(1, 'Retain'), claim('c-1'), 'db', 'c-1']],
  ['a claim in range deleted', 'claim', [stateful(2, 'Delete'), claim('c-1'), 'c-1']],
  ['two daemon pods', 'daemon', daemons(0, 'a', 'b')],
  ['a daemon pod beyond the surge', 'daemon', daemons(1, 'a', 'b', 'c')],
  ['too many pods of a Job', 'completion', [job(), worker('a'), worker('b'), worker('c')]],
  ['two pods for an index', 'completion', [job(), worker('a', '0'), worker('b', '0')]],
  ['a release before the record', 'count', [job(), ended(TRACKED), ended()]],
  ['a pod recorded twice', 'count', [recorded, ended(), job(1), job(1, ['p'])]],
  ['a record that is dropped', 'count', [recorded, job(0)]],
  ['a running pod counted', 'count', [job(), worker('p'), job(0, ['p'])]],
  ['a time that runs again', 'schedule', [run('a', '01'), 'a', run('a', '01')]],
  ['a renewing node marked', 'eviction', [alive, beats(5, 10), node('n', false)]],
  ['an eviction from a sound node', 'eviction', [alive, beats(5, 10), evicted]],
  ['a taint when no node is ready', 'eviction', [node('n', false), node('n', false, TAINTED)]],
  ['an eviction given back', 'budget', [charged, budget(1)]],
  ['a charge undone', 'quota', [quota(1), setting('a'), quota(0)]],
  ['a charge undone too early', 'quota', [quota(1), quota(0), setting('a'), setting('b')]],
  ['one range twice', 'range', ['a', 'b'].map((name) => node(name, true, { podCIDR: 'r' }))],
  ['a volume taken away', 'binding', [claim('a', 'disk'), volume('a'), volume('b')]],
  ['one volume twice', 'binding', [claim('a', 'disk'), claim('b'), claim('b', 'disk')]],
  ['a volume released early', 'release', [claim('a'), volume('a', 'Released')]],
])('objects to %s', (_, promise, steps) => {
  expect(play(steps).broken).toEqual([promise]);
});

it.each([
  ['a deletion that the kubelet finishes', [alive, member, deleted(member), 'db-0']],
  ['a claim scaled away', [stateful(2, 'Delete'), claim('c-1'), stateful(1, 'Delete'), 'c-1']],
  ['a claim that goes with its set', [stateful(2, 'Retain', 'Delete'), claim('c-1'), 'db', 'c-1']],
  ['a surge of a daemon pod', daemons(1, 'a', 'b')],
  ['the three steps of a count', [recorded, ended(), job(1)]],
  ['two times of a schedule', [run('a', '01'), run('b', '02')]],
  ['an eviction from a dead node', [alive, 9, node('n', false), evicted]],
  ['a marking that crosses a heartbeat', [alive, beats(9), node('n', false)]],
  ['an eviction given back for a new pod', [charged, guarded('c'), budget(1)]],
  ['a charge that Go has undone', [quota(1), setting('a'), { byGo: quota(0) }, setting('b')]],
  ['a volume released after its claim', [claim('lost'), 'lost', volume('lost', 'Released')]],
])('accepts %s', (_, steps) => {
  expect(play(steps).broken).toEqual([]);
});
