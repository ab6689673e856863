import { expect } from '@jest/globals';
import { conditionOf, controllerOf, Deployments, Pods, ReplicaSets } from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { deployments, REVISION, template } from './workloads.fixture.js';

const { scenario, difference } = parity({
  controllers: ['deployment-controller', 'replicaset-controller'],
  cluster: { nodes: 2 },
});

const DESIRED = 'deployment.kubernetes.io/desired-replicas';
const RECREATE = { strategy: { type: 'Recreate' } };
const rolling = (maxSurge, maxUnavailable) => ({
  strategy: { rollingUpdate: { maxSurge, maxUnavailable } },
});

scenario(
  'makes a ReplicaSet with the labels, annotations and events that tools read',
  async (scene) => {
    const { condition, deploy, event, rollout, sets } = deployments(scene);
    const annotations = {
      constructor: 'copied',
      'kubectl.kubernetes.io/last-applied-configuration': '{}',
    };
    const { metadata } = await deploy({ replicas: 2 }, { annotations });
    expect(await rollout('status')).toContain('successfully rolled out');
    const set = (await sets())['app:1'];
    const labels = { app: 'web', 'pod-template-hash': set.metadata.name.slice('web-'.length) };
    expect([
      set.metadata.labels,
      set.spec.selector.matchLabels,
      set.spec.template.metadata.labels,
    ]).toEqual([labels, labels, labels]);
    expect(controllerOf(set)).toMatchObject({ uid: metadata.uid, blockOwnerDeletion: true });
    expect(set.metadata.annotations).toEqual({
      constructor: 'copied',
      [REVISION]: '1',
      [DESIRED]: '2',
      'deployment.kubernetes.io/max-replicas': '3',
    });
    const done = await condition({ reason: 'NewReplicaSetAvailable' });
    expect(done.metadata).toMatchObject({ generation: 1, annotations: { [REVISION]: '1' } });
    expect(done.status.conditions).toMatchObject([
      {
        type: 'Available',
        status: 'True',
        reason: 'MinimumReplicasAvailable',
        message: 'Deployment has minimum availability.',
      },
      {
        type: 'Progressing',
        status: 'True',
        message: `ReplicaSet "${set.metadata.name}" has successfully progressed.`,
      },
    ]);
    await event(
      `deployment-controller Normal ScalingReplicaSet: Scaled up replica set ${set.metadata.name} from 0 to 2`,
    );
  },
);

scenario(
  'stops a stalled rollout at its bounds, scales it in proportion and rolls over',
  async (scene) => {
    const { change, complete, deploy, setImage, sizes, sizesWhen, stall } = deployments(scene);
    stall('app:2');
    await deploy({ replicas: 10, ...rolling(3, 2) });
    await complete();
    await setImage('app:2');
    await sizesWhen({ 'app:1': 8, 'app:2': 5 });
    await consistently(async () => expect(await sizes()).toEqual({ 'app:1': 8, 'app:2': 5 }));
    await change({ replicas: 15 });
    await sizesWhen({ 'app:1': 11, 'app:2': 7 });
    await setImage('app:3');
    await complete();
    expect(await sizes()).toEqual({ 'app:1': 0, 'app:2': 0, 'app:3': 15 });
  },
);

scenario('recreates only when the last old pod has ended', async (scene) => {
  const { complete, deploy, setImage, sizes, sizesWhen } = deployments(scene);
  await deploy({ replicas: 2, ...RECREATE });
  await complete();
  const release = scene.cluster.nodes.hold('finish', { namespace: scene.namespace });
  await setImage('app:2');
  await sizesWhen({ 'app:1': 0 });
  await consistently(async () => expect(await sizes()).toEqual({ 'app:1': 0 }), { forMs: 1500 });
  release();
  await sizesWhen({ 'app:1': 0, 'app:2': 2 });
});

scenario('scales but does not roll out while kubectl has it paused', async (scene) => {
  const { complete, condition, deploy, rollout, setImage, sizes, sizesWhen } = deployments(scene);
  await deploy();
  await complete();
  await rollout('pause');
  await condition({ status: 'Unknown', reason: 'DeploymentPaused' });
  await setImage('app:2', { replicas: 2 });
  await sizesWhen({ 'app:1': 2 });
  await rollout('resume');
  await complete();
  expect(await sizes()).toEqual({ 'app:1': 0, 'app:2': 2 });
});

scenario('serves kubectl rollout history, undo and restart', async (scene) => {
  const { change, complete, deploy, list, rollout, sets, when } = deployments(scene);
  const cause = (text) => ({ annotations: { 'kubernetes.io/change-cause': text } });
  await deploy({}, cause('first'));
  await complete();
  await change({ template: template('app:2') }, cause('second'));
  await complete();
  await rollout('undo');
  await complete();
  await when(({ metadata }) => metadata.annotations[REVISION] === '3');
  expect((await sets())['app:1'].metadata.annotations).toMatchObject({
    [REVISION]: '3',
    'deployment.kubernetes.io/revision-history': '1',
  });
  expect(await rollout('history')).toMatch(/\n2 +second\n3 +first\n/);
  await rollout('restart');
  await complete();
  expect(await list(ReplicaSets)).toHaveLength(3);
});

scenario('rolls back on the old annotation', async (scene) => {
  const { change, complete, deploy, event, setImage, sizesWhen } = deployments(scene);
  const rollBackTo = (revision) =>
    change({}, { annotations: { 'deprecated.deployment.rollback.to': revision } });
  await deploy();
  await complete();
  await setImage('app:2');
  await complete();
  await rollBackTo('9');
  await event(
    'deployment-controller Warning DeploymentRollbackRevisionNotFound: Unable to find the revision to rollback to.',
  );
  await rollBackTo('0');
  await event(
    'deployment-controller Normal DeploymentRollback: Rolled back deployment "web" to revision 1',
  );
  await sizesWhen({ 'app:1': 1, 'app:2': 0 });
});

scenario('keeps only revisionHistoryLimit old ReplicaSets', async (scene) => {
  const { complete, deploy, setImage, sizesWhen } = deployments(scene);
  await deploy({ revisionHistoryLimit: 1 });
  for (const image of ['app:2', 'app:3']) {
    await complete();
    await setImage(image);
  }
  await sizesWhen({ 'app:2': 0, 'app:3': 1 });
});

scenario(
  'passes later annotations and minReadySeconds to the current ReplicaSet',
  async (scene) => {
    const { change, complete, deploy, sets } = deployments(scene);
    await deploy();
    await complete();
    await change({ minReadySeconds: 1 }, { annotations: { team: 'a' } });
    await eventually(async () =>
      expect((await sets())['app:1']).toMatchObject({
        metadata: { annotations: { team: 'a' } },
        spec: { minReadySeconds: 1 },
      }),
    );
  },
);

scenario('adopts a ReplicaSet of equal meaning without relabelling it', async (scene) => {
  const { at, complete, create, deploy, list } = deployments(scene);
  const withMemory = (memory) => {
    const containers = [{ name: 'app', image: 'app:1', resources: { requests: { memory } } }];
    return { template: { ...template(), spec: { containers } } };
  };
  await create(ReplicaSets, withMemory('1073741824'), { labels: { app: 'web' } });
  await deploy({ replicas: 2, ...withMemory('1Gi') });
  await complete();
  const [set, ...others] = await list(ReplicaSets);
  expect(others).toEqual([]);
  expect(set.metadata.labels).toEqual({ app: 'web' });
  await scene.cluster.client.patch(ReplicaSets, at, { metadata: { labels: { app: 'free' } } });
  await scene.cluster.eventually(ReplicaSets, at, (released) => !controllerOf(released));
});

scenario('counts a hash collision and picks another name', async (scene) => {
  const { complete, deploy, sets, sizesWhen, when } = deployments(scene);
  await deploy();
  await complete();
  const { metadata } = (await sets())['app:1'];
  const spec = { template: { spec: template('edited').spec } };
  await scene.cluster.client.patch(ReplicaSets, metadata, { spec });
  await sizesWhen({ edited: 0, 'app:1': 1 });
  await when(({ status }) => status.collisionCount >= 1);
});

scenario('times out at the progress deadline, and recovers', async (scene) => {
  const { condition, deploy, rollout, stall } = deployments(scene);
  const release = stall('app:1');
  await deploy({ progressDeadlineSeconds: 2 });
  await condition({ status: 'False', reason: 'ProgressDeadlineExceeded' });
  await condition({ status: 'False', reason: 'MinimumReplicasUnavailable' });
  await expect(rollout('status')).rejects.toThrow('exceeded its progress deadline');
  release();
  await condition({ status: 'True', reason: 'NewReplicaSetAvailable' });
});

scenario('has no Progressing condition with a deadline of MaxInt32', async (scene) => {
  const { complete, deploy } = deployments(scene);
  await deploy({ progressDeadlineSeconds: 2 ** 31 - 1 });
  expect(conditionOf(await complete(), 'Progressing')).toBeUndefined();
});

scenario("shows a ReplicaSet's failure while it lasts", async (scene) => {
  const { condition, deploy, quota, when } = deployments(scene);
  const lift = await quota('pods', 1);
  await deploy({ replicas: 3 });
  await condition({ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate' });
  await lift();
  await when((deployment) => !conditionOf(deployment, 'ReplicaFailure'));
});

scenario('reports a ReplicaSet that is refused', async (scene) => {
  const { complete, condition, deploy, event, quota, setImage } = deployments(scene);
  const lift = await quota('count/replicasets.apps', 1);
  await deploy();
  await complete();
  await setImage('app:2');
  await event(
    expect.stringMatching(/Warning ReplicaSetCreateError: Failed to create new replica set "web-/),
  );
  await scene.cluster.eventually(
    Deployments,
    { namespace: scene.namespace, name: 'web' },
    (deployment) =>
      expect(conditionOf(deployment, 'Progressing')).toMatchObject({
        status: 'False',
        reason: 'ReplicaSetCreateError',
      }),
  );
  await lift();
  await condition({ reason: 'NewReplicaSetAvailable' });
});

scenario('rolls out a Deployment with the longest legal name', async (scene) => {
  const { deploy, podsWhen } = deployments(scene);
  await deploy({}, { name: 'n'.repeat(253) });
  const [pod] = await podsWhen(1);
  expect(controllerOf(pod).name).toMatch(/^n{242,}-\w+$/);
});

scenario('makes nothing for a Deployment that is being deleted', async (scene) => {
  const { at, complete, deploy, setImage, sizes, when } = deployments(scene);
  await deploy({}, { finalizers: ['example.com/hold'] });
  await complete();
  await scene.cluster.client.delete(Deployments, at);
  await setImage('app:2', { replicas: 2 });
  await when(({ status }) => !status.updatedReplicas);
  expect(await sizes()).toEqual({ 'app:1': 1 });
});

difference('recreates at once with a failed pod lying around', async (scene) => {
  const { complete, deploy, fail, list, podsWhen, setImage, sizesWhen, when } = deployments(scene);
  await deploy(RECREATE);
  await complete();
  const [failed] = await podsWhen(1);
  await fail(failed);
  await podsWhen(1);
  const release = scene.cluster.nodes.hold('finish', { namespace: scene.namespace });
  await setImage('app:2');
  await when(({ status }) => !status.replicas);
  release();
  await sizesWhen({ 'app:1': 0, 'app:2': 1 });
  expect((await list(Pods)).map(({ metadata }) => metadata.name)).toContain(failed.metadata.name);
});

difference('repairs a stale desired-replicas annotation and rolls on', async (scene) => {
  const { complete, deploy, setImage, sets, sizesWhen } = deployments(scene);
  await deploy({ replicas: 2 });
  await complete();
  const { metadata } = (await sets())['app:1'];
  await scene.cluster.client.patch(ReplicaSets, metadata, {
    metadata: { annotations: { [DESIRED]: '7' } },
  });
  await eventually(async () => (await sets())['app:1'].metadata.annotations[DESIRED] === '2');
  await setImage('app:2');
  await sizesWhen({ 'app:1': 0, 'app:2': 2 });
});
