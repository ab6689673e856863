import { expect } from '@jest/globals';
import { conditionOf, Deployments, ReplicaSets } from '@kcm/core';
import { deployments, REVISION, template } from '../parity/workloads.fixture.js';

/** Spellings that the apiserver rewrites, values that look empty, and a number that a double rounds. */
const ODD_TEMPLATE = `
  apiVersion: apps/v1
  kind: Deployment
  metadata: { name: web }
  spec:
    selector:
      matchExpressions: [{ key: app, operator: In, values: [web, www] }]
    template:
      metadata:
        labels: { app: web, constructor: '' }
        annotations: { note: "<a & b> \\u2028 é" }
      spec:
        terminationGracePeriodSeconds: 9007199254740993
        securityContext: { runAsUser: 0 }
        tolerations: []
        volumes:
          - { name: plain, emptyDir: {} }
          - { name: small, emptyDir: { sizeLimit: 0.5Gi } }
        containers:
          - name: app
            image: app:1
            env:
              - { name: EMPTY, value: '' }
              - { name: MEMORY, valueFrom: { resourceFieldRef: { resource: limits.memory } } }
            resources:
              requests: { cpu: '0.0001', memory: '1073741824', ephemeral-storage: '1e3' }
              limits: { cpu: 2000m, memory: 1.5Gi }
`;

async function rollThrough({ complete, deploy, setImage }, spec, images) {
  await deploy(spec, { annotations: { team: 'a', 'kubernetes.io/change-cause': 'the first' } });
  for (const image of images) {
    await complete();
    await setImage(image);
  }
  await complete();
}

async function stickHalfWay({ complete, deploy, setImage, sizesWhen, stall, when }) {
  stall('app:2');
  await deploy({ replicas: 4 });
  await complete();
  await setImage('app:2');
  await sizesWhen({ 'app:1': 3, 'app:2': 2 });
  await when(({ status }) => status.replicas === 5 && status.updatedReplicas === 2);
}

/** Each leaves a Deployment at rest, in a namespace named after it. */
const STATES = {
  complete: (web) => rollThrough(web, { replicas: 2, minReadySeconds: 1 }, []),
  recreated: (web) => rollThrough(web, { strategy: { type: 'Recreate' } }, ['app:2']),
  'no-deadline': (web) => rollThrough(web, { progressDeadlineSeconds: 2 ** 31 - 1 }, []),
  waiting: stickHalfWay,

  async 'born-paused'({ condition, deploy }) {
    await deploy({ paused: true });
    await condition({ reason: 'DeploymentPaused' });
  },
  async paused(web) {
    await rollThrough(web, {}, []);
    await web.setImage('app:2', { paused: true });
    await web.condition({ reason: 'DeploymentPaused' });
  },
  async 'paused-half-way'(web) {
    await stickHalfWay(web);
    await web.change({ paused: true, replicas: 6 });
    await web.sizesWhen({ 'app:1': 5, 'app:2': 3 });
    await web.when(({ status }) => status.replicas === 8 && status.availableReplicas === 5);
  },
  async 'timed-out'(web) {
    await stickHalfWay(web);
    await web.change({ progressDeadlineSeconds: 1 });
    await web.condition({ reason: 'ProgressDeadlineExceeded' });
  },
  async 'refused-pods'({ condition, deploy, quota, when }) {
    await quota('pods', 1);
    await deploy({ replicas: 2 });
    await condition({ type: 'ReplicaFailure', reason: 'FailedCreate' });
    await when(({ status }) => status.availableReplicas === 1);
  },
  async 'refused-replicaset'({ at, deploy, quota }, cluster) {
    await quota('count/replicasets.apps', 0);
    await deploy();
    await cluster.eventually(
      Deployments,
      at,
      (web) => conditionOf(web, 'Progressing')?.reason === 'ReplicaSetCreateError',
    );
  },
  async 'scaled-to-zero'(web) {
    await rollThrough(web, {}, []);
    await web.change({ replicas: 0 });
    await web.complete();
    await web.setImage('app:2');
    await web.sizesWhen({ 'app:1': 0, 'app:2': 0 });
  },
  async 'rolled-back'(web) {
    await rollThrough(web, {}, ['app:2']);
    await web.rollout('undo');
    await web.when(({ metadata }) => metadata.annotations[REVISION] === '3');
    await web.complete();
  },
  async 'trimmed-history'(web) {
    await rollThrough(web, { revisionHistoryLimit: 2 }, ['app:2', 'app:3', 'app:4']);
    await web.sizesWhen({ 'app:2': 0, 'app:3': 0, 'app:4': 1 });
  },
  async adopted({ complete, create, deploy, sets, sizesWhen }) {
    await create(
      ReplicaSets,
      { template: template('app:0') },
      { name: 'old', labels: { app: 'web' } },
    );
    await create(ReplicaSets, {}, { name: 'current', labels: { app: 'web' } });
    await deploy();
    await sizesWhen({ 'app:0': 0, 'app:1': 1 });
    await complete();
    expect((await sets())['app:1'].metadata.name).toBe('current');
  },
  async 'odd-template'({ at, complete }, cluster) {
    await cluster.apply(ODD_TEMPLATE, { namespace: at.namespace });
    await complete();
  },
};

export function settleDeployments(cluster) {
  return Promise.all(
    Object.entries(STATES).map(async ([name, reach]) =>
      reach(deployments({ cluster, namespace: await cluster.namespace(name) }), cluster),
    ),
  );
}
