import { expect } from '@jest/globals';
import {
  controllerOf,
  controllerReference,
  ControllerRevisions,
  DaemonSets,
  Nodes,
  Pods,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { daemonSets } from './sets.fixture.js';

const rolling = (maxUnavailable, maxSurge = 0) => ({
  updateStrategy: { rollingUpdate: { maxUnavailable, maxSurge } },
});
const requiring = (...nodeSelectorTerms) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
});
const standard = (effect, ...names) =>
  names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect }));

export function daemonSetScenarios({ scenario, difference }) {
  scenario('pins a pod with the standard tolerations to each node, and reports', async (scene) => {
    const { deploy, pod, nodeName, event, list } = daemonSets(scene);
    const own = { key: 'scene', operator: 'Exists' };
    const [notReady] = standard('NoExecute', 'not-ready');
    const set = await deploy(
      'ab',
      {},
      { hostNetwork: true, tolerations: [{ ...notReady, tolerationSeconds: 5 }, own] },
    );
    expect(set.status).toEqual({
      observedGeneration: 1,
      desiredNumberScheduled: 2,
      currentNumberScheduled: 2,
      updatedNumberScheduled: 2,
      numberMisscheduled: 0,
      numberReady: 2,
      numberAvailable: 2,
    });
    const { metadata, spec } = await pod('a');
    const [revision] = await list(ControllerRevisions);
    const hash = metadata.labels['controller-revision-hash'];
    expect(hash).toMatch(/^[4-9bcdf]+$/);
    expect(revision.metadata).toMatchObject({
      name: `web-${hash}`,
      labels: { app: 'web', 'controller-revision-hash': hash },
    });
    expect(metadata).toMatchObject({
      generateName: 'web-',
      labels: { app: 'web', 'pod-template-generation': '1' },
      ownerReferences: [controllerReference(DaemonSets, set)],
    });
    expect(spec.affinity).toEqual(
      requiring({
        matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName('a')] }],
      }),
    );
    expect(spec.tolerations).toEqual([
      notReady,
      own,
      ...standard('NoExecute', 'unreachable'),
      ...standard(
        'NoSchedule',
        'disk-pressure',
        'memory-pressure',
        'pid-pressure',
        'unschedulable',
        'network-unavailable',
      ),
    ]);
    await event(`daemonset-controller Normal SuccessfulCreate: Created pod: ${metadata.name}`);
  });

  scenario('chooses nodes by affinity and taints, and follows changes to them', async (scene) => {
    const { addNode, declare, versions, nodeName, taint, statusIs } = daemonSets(scene);
    const patch = (id, changes) =>
      scene.cluster.client.patch(Nodes, { name: nodeName(id) }, changes);
    const tainting = (effect) => ({ spec: { taints: [taint, { key: 'other', effect }] } });
    await Promise.all([
      addNode('a'),
      addNode('b', { labels: { skip: 'yes' } }),
      addNode('c', { taints: [{ key: 'other', effect: 'NoSchedule' }] }),
      addNode('d', {
        taints: [
          { key: 'other', effect: 'PreferNoSchedule' },
          { key: 'node.kubernetes.io/disk-pressure', effect: 'NoSchedule' },
        ],
      }),
    ]);
    await declare(
      {},
      { affinity: requiring({ matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }] }) },
    );
    await statusIs({ desiredNumberScheduled: 2, numberAvailable: 2 });
    await versions.are({ a: '1', d: '1' });
    await Promise.all([
      patch('a', tainting('NoSchedule')),
      patch('b', { metadata: { labels: { skip: null } } }),
      addNode('e'),
    ]);
    await statusIs({ desiredNumberScheduled: 3, numberMisscheduled: 1, numberAvailable: 3 });
    await versions.stay({ a: '1', b: '1', d: '1', e: '1' });
    await Promise.all([
      patch('a', tainting('NoExecute')),
      patch('b', { metadata: { labels: { skip: 'again' } } }),
    ]);
    await versions.are({ d: '1', e: '1' });
  });

  scenario('runs on one node if the template names it', async (scene) => {
    const { addNode, declare, nodeName, versions } = daemonSets(scene);
    await Promise.all([addNode('a'), addNode('b')]);
    await declare({}, { nodeName: nodeName('b') });
    await versions.stay({ b: '1' });
  });

  scenario('deletes the pod of a deleted node only if it was never bound', async (scene) => {
    const { deploy, hold, addNode, nodeName, versions, statusIs, change } = daemonSets(scene);
    await deploy('a');
    hold('bind');
    await addNode('b');
    await versions.are({ a: '1', b: '1' });
    await Promise.all([...'ab'].map((id) => scene.cluster.nodes.remove(nodeName(id))));
    // Go does not notice by itself.
    await change({ minReadySeconds: 1 });
    await statusIs({ desiredNumberScheduled: 0, currentNumberScheduled: 0, numberMisscheduled: 0 });
    await versions.stay({ a: '1' });
  });

  difference('the status follows the deletion of a node', async (scene) => {
    const { deploy, nodeName, statusIs } = daemonSets(scene);
    await deploy('ab');
    await scene.cluster.nodes.remove(nodeName('a'));
    await statusIs({ desiredNumberScheduled: 1, numberAvailable: 1 });
  });

  scenario(
    'updates within maxUnavailable, which rounds up, and first replaces the pods that are down',
    async (scene) => {
      const { deploy, hold, setImage, spread, statusIs, settled } = daemonSets(scene);
      await deploy('abcd', rolling('30%'));
      hold('ready', 'app:2');
      await setImage('app:2');
      await spread.stay(['1', '1', '2', '2']);
      await statusIs({ numberUnavailable: 2, updatedNumberScheduled: 2 });
      const release = hold('ready', 'app:3');
      await setImage('app:3');
      await spread.stay(['1', '1', '3', '3']);
      release();
      await settled();
    },
  );

  scenario('makes no pod beside one that is terminating', async (scene) => {
    const { deploy, hold, setImage, spread } = daemonSets(scene);
    await deploy('ab');
    hold('finish');
    await setImage('app:2');
    await spread.stay(['1', '1-']);
  });

  scenario('surges within maxSurge, and beyond it for a pod that is down', async (scene) => {
    const { deploy, hold, setImage, spread, settled, pods, unready } = daemonSets(scene);
    await deploy('abc', rolling(0, 1));
    const release = hold('ready', 'app:2');
    await setImage('app:2');
    await spread.stay(['1', '1', '1,2']);
    const all = await pods();
    await unready(
      all.find((pod) => all.filter(({ spec }) => spec.nodeName === pod.spec.nodeName).length === 1),
    );
    await spread.stay(['1', '1,2', '2']);
    release();
    await settled();
    await spread.are(['2', '2', '2']);
  });

  scenario('waits for minReadySeconds', async (scene) => {
    const { addNode, declare, statusIs, change, settled } = daemonSets(scene);
    await addNode('a');
    await declare({ minReadySeconds: 600 });
    await statusIs({ numberReady: 1, numberUnavailable: 1 });
    await change({ minReadySeconds: 3 });
    await settled();
  });

  scenario('with OnDelete, updates only the pods that are deleted', async (scene) => {
    const { deploy, setImage, statusIs, pod, versions } = daemonSets(scene);
    await deploy('ab', { updateStrategy: { type: 'OnDelete' } });
    await setImage('app:2');
    await statusIs({});
    await scene.cluster.client.delete(Pods, (await pod('a')).metadata);
    await versions.stay({ a: '2', b: '1' });
  });

  scenario(
    'keeps the older of two pods on a node, and releases one that is relabelled',
    async (scene) => {
      const { deploy, pod, pods, podsWhen } = daemonSets(scene);
      const { client } = scene.cluster;
      await deploy('a');
      const { metadata, spec } = await pod('a');
      const double = { namespace: scene.namespace, name: 'zz-double', labels: metadata.labels };
      await client.create(Pods, { metadata: double, spec });
      await eventually(async () =>
        expect((await pods()).map((one) => one.metadata.name)).toEqual([metadata.name]),
      );
      await client.patch(Pods, metadata, { metadata: { labels: { app: 'debug' } } });
      await podsWhen(2);
      expect(controllerOf(await client.get(Pods, metadata))).toBeUndefined();
    },
  );

  scenario('adopts a pod that is already on the node', async (scene) => {
    const { deploy, podTemplate, nodeName, list } = daemonSets(scene);
    const { metadata, spec } = podTemplate({ nodeName: nodeName('a') });
    await scene.cluster.client.create(Pods, {
      metadata: { ...metadata, namespace: scene.namespace, name: 'early' },
      spec,
    });
    await deploy('a', { updateStrategy: { type: 'OnDelete' } });
    expect((await list(Pods)).map((pod) => [pod.metadata.name, controllerOf(pod).name])).toEqual([
      ['early', 'web'],
    ]);
  });

  scenario('replaces pods that have failed or succeeded', async (scene) => {
    const { deploy, pod, fail, setStatus, event, nodeName, podsWhen } = daemonSets(scene);
    await deploy('ab');
    const [a, b] = [await pod('a'), await pod('b')];
    await Promise.all([fail(a), setStatus(b, { phase: 'Succeeded' })]);
    const found = ({ metadata }, id) =>
      `daemon pod ${scene.namespace}/${metadata.name} on node ${nodeName(id)}`;
    await event(
      `daemonset-controller Warning FailedDaemonPod: Found failed ${found(a, 'a')}, will try to kill it`,
    );
    await event(
      `daemonset-controller Normal SucceededDaemonPod: Found succeeded ${found(b, 'b')}, will try to delete it`,
    );
    await podsWhen(2);
  });

  /** Has a node reject every pod, and counts them for a while. Back-off allows five in the first 15 s. */
  async function expectBackOff(scene, spec) {
    const { addNode, declare, behave, list, warned } = daemonSets(scene);
    const seen = new Set();
    await addNode('a');
    behave({ rejected: 'OutOfcpu' }, 'app:1');
    await declare(spec);
    await warned('FailedDaemonPod');
    await consistently(
      async () => {
        for (const { metadata } of await list(Pods)) seen.add(metadata.uid);
        expect(seen.size).toBeLessThan(6);
      },
      { forMs: 2000 },
    );
  }

  scenario('backs off from a node whose pods keep failing', (scene) => expectBackOff(scene));

  difference('it backs off with maxSurge too', (scene) => expectBackOff(scene, rolling(0, 1)));

  scenario('keeps a limited history, and is rolled back by kubectl', async (scene) => {
    const { deploy, setImage, settled, historyIs, rollout, versions } = daemonSets(scene);
    await deploy('a', { revisionHistoryLimit: 1 });
    for (const image of ['app:2', 'app:3']) await setImage(image).then(settled);
    await historyIs({ 'app:2': 2, 'app:3': 3 });
    expect(await rollout('undo', '--to-revision=3')).toContain('skipped rollback');
    await rollout('undo');
    await historyIs({ 'app:2': 4, 'app:3': 3 });
    await versions.are({ a: '2' });
  });

  scenario('reports refused pods, and recovers', async (scene) => {
    const { addNode, declare, quota, warned, statusIs } = daemonSets(scene);
    await Promise.all([addNode('a'), addNode('b')]);
    const lift = await quota('pods', 1);
    await declare();
    await warned('FailedCreate');
    await statusIs({ desiredNumberScheduled: 2, currentNumberScheduled: 1 });
    await lift();
    await statusIs({ numberAvailable: 2 });
  });

  difference(
    'a pod that lingers on a node that no longer counts does not hold up an update',
    async (scene) => {
      const { deploy, nodeName, setImage, versions } = daemonSets(scene);
      await deploy('ab');
      scene.cluster.nodes.hold('finish', ({ spec }) => spec.nodeName === nodeName('a'));
      await scene.cluster.client.patch(
        Nodes,
        { name: nodeName('a') },
        { metadata: { labels: { scene: null } } },
      );
      await versions.are({ a: '1-', b: '1' });
      await setImage('app:2');
      await versions.are({ a: '1-', b: '2' });
    },
  );

  scenario('does not warn of a pod that fails as it is deleted', async (scene) => {
    const { deploy, pod, rollPastFailure, versions } = daemonSets(scene);
    await deploy('a');
    await rollPastFailure(await pod('a'), 'app:2');
    await versions.are({ a: '2' });
  });
}
