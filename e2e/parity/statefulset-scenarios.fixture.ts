import { expect } from '@jest/globals';
import {
  ConfigMaps,
  controllerOf,
  controllerReference,
  ControllerRevisions,
  Events,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { CLAIMED, statefulSets, uidsOf } from './sets.fixture.js';
import { template } from './workloads.fixture.js';

const PARALLEL = { podManagementPolicy: 'Parallel' };
/** The name that Go gives the revision of `template()`. */
const FIRST_REVISION = 'web-5cd748bc4';
const retaining = (whenDeleted, whenScaled) => ({
  persistentVolumeClaimRetentionPolicy: { whenDeleted, whenScaled },
});
/** A revision's bytes may not change, and the patch that adopts it puts their keys in order. */
const sorted = (data) =>
  JSON.parse(JSON.stringify(data), (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value,
  );
const partition = (partition) => ({ updateStrategy: { rollingUpdate: { partition } } });

export function statefulSetScenarios({ scenario, difference }) {
  scenario('gives each ordinal its name, host name and claim, and reports', async (scene) => {
    const { deploy, pod, list, event } = statefulSets(scene);
    const volumes = [
      { name: 'scratch', emptyDir: {} },
      { name: 'data', emptyDir: {} },
    ];
    const { metadata, spec } = template();
    const set = await deploy({
      ...CLAIMED,
      replicas: 2,
      template: { metadata, spec: { ...spec, volumes } },
    });
    const { updateRevision } = set.status;
    expect(set.status).toEqual({
      observedGeneration: 1,
      replicas: 2,
      readyReplicas: 2,
      availableReplicas: 2,
      currentReplicas: 2,
      updatedReplicas: 2,
      currentRevision: updateRevision,
      updateRevision,
      collisionCount: 0,
    });
    expect(await pod(1)).toMatchObject({
      metadata: {
        generateName: 'web-',
        labels: {
          app: 'web',
          'apps.kubernetes.io/pod-index': '1',
          'controller-revision-hash': updateRevision,
          'statefulset.kubernetes.io/pod-name': 'web-1',
        },
        ownerReferences: [controllerReference(StatefulSets, set)],
      },
      spec: {
        hostname: 'web-1',
        subdomain: 'peers',
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data-web-1' } }, volumes[0]],
      },
    });
    expect(
      (await list(PersistentVolumeClaims)).map(({ metadata }) => [metadata.name, metadata.labels]),
    ).toEqual(['data-web-0', 'data-web-1'].map((name) => [name, { app: 'web', tier: 'fast' }]));
    await event(
      'statefulset-controller Normal SuccessfulCreate: create Pod web-1 in StatefulSet web successful',
    );
    await event(
      'statefulset-controller Normal SuccessfulCreate: create Claim data-web-1 Pod web-1 in StatefulSet web success',
    );
  });

  scenario(
    'scales up and down in order, and not while a lower ordinal is unready',
    async (scene) => {
      const { declare, hold, versions, settled, change, pod, unready, remove, event } =
        statefulSets(scene);
      let release = hold('ready');
      await declare();
      await versions.stay({ 0: '1' });
      release();
      await settled();
      release = hold('finish');
      await change({ replicas: 1 });
      await versions.stay({ 0: '1', 1: '1', 2: '1-' });
      await unready(await pod(0));
      await scene.cluster.eventually(
        StatefulSets,
        { ...scene, name: 'web' },
        ({ status }) => status.readyReplicas < 3,
      );
      release();
      await versions.stay({ 0: '1', 1: '1' });
      await remove(0);
      await versions.are({ 0: '1' });
      await event(
        'statefulset-controller Normal SuccessfulDelete: delete Pod web-1 in StatefulSet web successful',
      );
    },
  );

  scenario('scales in parallel, and still updates one pod at a time', async (scene) => {
    const { declare, hold, versions, change, setImage, settled, list } = statefulSets(scene);
    const releases = [hold('ready'), hold('finish')];
    await declare({ ...PARALLEL, replicas: 4 });
    await versions.are({ 0: '1', 1: '1', 2: '1', 3: '1' });
    // A pod that is not bound would go at once.
    await eventually(async () => (await list(Pods)).every(({ spec }) => spec.nodeName));
    await change({ replicas: 2 });
    await versions.are({ 0: '1', 1: '1', 2: '1-', 3: '1-' });
    releases.forEach((release) => release());
    await settled();
    hold('ready', 'app:2');
    await setImage('app:2');
    await versions.stay({ 0: '1', 1: '2' });
  });

  scenario(
    'updates from the top down to the partition, and remakes a pod below it as it was',
    async (scene) => {
      const { deploy, setImage, versions, remove, pod, change, settled, statusIs } =
        statefulSets(scene);
      const { status } = await deploy(partition(2));
      await setImage('app:2');
      await versions.stay({ 0: '1', 1: '1', 2: '2' });
      const { uid } = (await pod(0)).metadata;
      await remove(0);
      await eventually(async () => (await pod(0)).metadata.uid !== uid);
      await versions.are({ 0: '1', 1: '1', 2: '2' });
      await statusIs({
        currentReplicas: 2,
        updatedReplicas: 1,
        currentRevision: status.currentRevision,
      });
      await change(partition(0));
      expect((await settled()).status.currentRevision).not.toBe(status.currentRevision);
    },
  );

  scenario(
    'without rollingUpdate, remakes a pod that the update has not reached as it was',
    async (scene) => {
      const { deploy, setImage, versions, remove, pod, hold, statusIs } = statefulSets(scene);
      await deploy({ updateStrategy: { type: 'RollingUpdate' }, replicas: 4 });
      hold('ready', 'app:2');
      await setImage('app:2');
      await statusIs({ currentReplicas: 3, updatedReplicas: 1 });
      hold('start', 'app:1');
      const { uid } = (await pod(0)).metadata;
      await remove(0);
      await eventually(async () => (await pod(0)).metadata.uid !== uid);
      await versions.stay({ 0: '1', 1: '1', 2: '1', 3: '2' });
    },
  );

  scenario('waits for minReadySeconds before the next pod', async (scene) => {
    const { declare, versions, statusIs, change, settled } = statefulSets(scene);
    await declare({ minReadySeconds: 600, replicas: 2 });
    await statusIs({ readyReplicas: 1, availableReplicas: 0 });
    await versions.stay({ 0: '1' });
    await change({ minReadySeconds: 2 });
    await settled();
  });

  scenario('with OnDelete, updates only the pods that are deleted', async (scene) => {
    const { deploy, setImage, versions, remove, statusIs } = statefulSets(scene);
    await deploy({ replicas: 2, updateStrategy: { type: 'OnDelete' } });
    await setImage('app:2');
    await statusIs({});
    await remove(0);
    await versions.stay({ 0: '2', 1: '1' });
  });

  scenario(
    'numbers from ordinals.start, counts the partition from there, and follows a change',
    async (scene) => {
      const { deploy, versions, setImage, change } = statefulSets(scene);
      await deploy({ replicas: 2, ordinals: { start: 5 }, ...partition(1) });
      await setImage('app:2');
      await versions.stay({ 5: '1', 6: '2' });
      await change({ ordinals: { start: 6 } });
      await versions.are({ 6: '2', 7: '2' });
    },
  );

  scenario('replaces a pod that has ended, and restores its name label', async (scene) => {
    const { deploy, pod, fail } = statefulSets(scene);
    await deploy({ replicas: 1 });
    const first = await pod(0);
    await fail(first);
    await eventually(async () => (await pod(0)).metadata.uid !== first.metadata.uid);
    const label = 'statefulset.kubernetes.io/pod-name';
    await eventually(() =>
      scene.cluster.client.patch(Pods, first.metadata, { metadata: { labels: { [label]: null } } }),
    );
    await eventually(async () => (await pod(0)).metadata.labels[label] === 'web-0');
  });

  scenario('makes a pending pod its claim again', async (scene) => {
    const { declare, hold, owners, pod } = statefulSets(scene);
    hold('bind');
    await declare({ ...CLAIMED, replicas: 1 });
    const { metadata } = await pod(0);
    await scene.cluster.client.delete(PersistentVolumeClaims, { ...metadata, name: 'data-web-0' });
    // Go does not watch claims.
    await scene.cluster.client.patch(Pods, metadata, { metadata: { labels: { poked: 'yes' } } });
    await owners.are({ 0: '' });
  });

  for (const [whenDeleted, whenScaled, afterScaling, afterDeletion] of [
    ['Retain', 'Retain', { 0: '', 1: '' }, { 0: '', 1: '' }],
    ['Retain', 'Delete', { 0: '' }, { 0: '' }],
    ['Delete', 'Retain', { 0: 'web', 1: 'web' }, {}],
    ['Delete', 'Delete', { 0: 'web' }, {}],
  ]) {
    scenario(`follows whenDeleted: ${whenDeleted} and whenScaled: ${whenScaled}`, async (scene) => {
      const { at, deploy, change, owners, versions, settled } = statefulSets(scene);
      await deploy({ ...CLAIMED, replicas: 2, ...retaining(whenDeleted, whenScaled) });
      await change({ replicas: 1 });
      await settled();
      await owners.are(afterScaling);
      await scene.cluster.client.delete(StatefulSets, at);
      await versions.are({});
      await owners.stay(afterDeletion);
    });
  }

  scenario(
    'follows an edited retention policy, except for a claim that has another controller',
    async (scene) => {
      const { deploy, change, owners } = statefulSets(scene);
      const { client } = scene.cluster;
      await deploy({ ...CLAIMED, replicas: 2 });
      const other = await client.create(ConfigMaps, {
        metadata: { namespace: scene.namespace, name: 'other' },
      });
      await client.patch(
        PersistentVolumeClaims,
        { ...other.metadata, name: 'data-web-1' },
        { metadata: { ownerReferences: [controllerReference(ConfigMaps, other)] } },
      );
      await owners.stay({ 0: '', 1: 'other' });
      await change(retaining('Delete', 'Retain'));
      await owners.are({ 0: 'web', 1: 'other' });
      await change(retaining('Retain', 'Retain'));
      await owners.are({ 0: '', 1: 'other' });
    },
  );

  scenario(
    'adopts the pods and revisions of an orphaning deletion, and restarts nothing',
    async (scene) => {
      const { at, deploy, list, owners } = statefulSets(scene);
      const { client } = scene.cluster;
      const spec = { ...CLAIMED, replicas: 2, ...retaining('Delete', 'Retain') };
      await deploy(spec);
      const all = async () => [...(await list(Pods)), ...(await list(ControllerRevisions))];
      const before = uidsOf(await all());
      await client.delete(StatefulSets, at, { propagationPolicy: 'Orphan' });
      await eventually(async () => !(await client.get(StatefulSets, at)));
      const set = await deploy(spec);
      expect(uidsOf(await all())).toEqual(before);
      expect((await all()).map((one) => controllerOf(one).uid)).toEqual(
        before.map(() => set.metadata.uid),
      );
      await owners.are({ 0: 'web', 1: 'web' });
    },
  );

  scenario(
    'releases a relabelled pod, and makes its ordinal another once the name is free',
    async (scene) => {
      const { deploy, pod, remove, statusIs, settled } = statefulSets(scene);
      await deploy({ replicas: 2 });
      const { metadata } = await pod(1);
      await scene.cluster.client.patch(Pods, metadata, { metadata: { labels: { app: 'debug' } } });
      await eventually(async () => !controllerOf(await pod(1)));
      await statusIs({ readyReplicas: 1 });
      await remove(1);
      await settled();
    },
  );

  scenario('keeps a limited history, and is rolled back by kubectl', async (scene) => {
    const { deploy, setImage, settled, historyIs, rollout, versions } = statefulSets(scene);
    expect((await deploy({ replicas: 1, revisionHistoryLimit: 1 })).status.updateRevision).toBe(
      FIRST_REVISION,
    );
    for (const image of ['app:2', 'app:3']) await setImage(image).then(settled);
    await historyIs({ 'app:2': 2, 'app:3': 3 });
    expect(await rollout('undo', '--to-revision=3')).toContain('skipped rollback');
    await rollout('undo');
    await historyIs({ 'app:2': 4, 'app:3': 3 });
    await versions.are({ 0: '2' });
  });

  scenario('keeps a revision that was written before the API had its defaults', async (scene) => {
    const { declare, list, statusIs } = statefulSets(scene);
    const { metadata, spec } = template();
    const probe = { httpGet: { port: 80 } };
    const container = {
      ...spec.containers[0],
      ports: [{ containerPort: 80 }],
      env: [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
      livenessProbe: probe,
      startupProbe: { grpc: { port: 81 } },
    };
    const volumes = [
      { name: 'a' },
      { name: 'b', secret: { secretName: 'b' } },
      { name: 'c', configMap: { name: 'c' } },
      { name: 'd', hostPath: { path: '/d' } },
      { name: 'e', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
    ];
    const initContainers = [{ name: 'init', image: 'registry:5000/init' }];
    const bare = { metadata, spec: { ...spec, initContainers, containers: [container], volumes } };
    await scene.cluster.client.create(ControllerRevisions, {
      metadata: { ...metadata, namespace: scene.namespace, name: 'web-bare' },
      revision: 1,
      data: sorted({ spec: { template: { $patch: 'replace', ...bare } } }),
    });
    // Revisions and sets come by different watches.
    await consistently(async () => (await list(ControllerRevisions)).length === 1);
    await declare({ replicas: 0, template: bare });
    await statusIs({ updateRevision: 'web-bare' });
    expect(await list(ControllerRevisions)).toHaveLength(1);
  });

  scenario('counts a collision when the name of its revision is taken', async (scene) => {
    const { deploy } = statefulSets(scene);
    const metadata = { namespace: scene.namespace, name: FIRST_REVISION };
    await scene.cluster.client.create(ControllerRevisions, {
      metadata,
      revision: 1,
      data: { other: true },
    });
    expect((await deploy({ replicas: 1 })).status).toMatchObject({
      collisionCount: 1,
      updateRevision: 'web-5cd748bc5',
    });
  });

  scenario('reports a refused pod, and recovers', async (scene) => {
    const { declare, quota, warned, settled, statusIs } = statefulSets(scene);
    const lift = await quota('pods', 1);
    await declare(PARALLEL);
    await warned('FailedCreate');
    await statusIs({ replicas: 1 });
    await lift();
    await settled();
  });

  scenario('waits for an outdated pod that has run, if only an init container', async (scene) => {
    const { declare, hold, pod, setStatus, setImage, statusIs, versions } = statefulSets(scene);
    const { metadata, spec } = template();
    hold('start');
    await declare({
      template: { metadata, spec: { ...spec, initContainers: [{ name: 'init', image: 'init' }] } },
    });
    const init = {
      name: 'init',
      image: 'init',
      imageID: '',
      ready: false,
      restartCount: 0,
      state: { running: {} },
    };
    await setStatus(await pod(0), { initContainerStatuses: [init] });
    await setImage('app:2');
    await statusIs({ replicas: 1 });
    await versions.stay({ 0: '1' });
  });

  scenario('waits for an outdated pod that crashes', async (scene) => {
    const { deploy, behave, setImage, statusIs, versions, pod } = statefulSets(scene);
    await deploy({ replicas: 2 });
    behave({ exitCode: 1 }, 'app:2');
    await setImage('app:2');
    await eventually(async () => (await pod(1)).status.containerStatuses[0].restartCount > 0);
    await setImage('app:3');
    await statusIs({ readyReplicas: 1 });
    await versions.stay({ 0: '1', 1: '2' });
  });

  difference('it replaces an outdated pod that has never started', async (scene) => {
    const { deploy, behave, setImage, versions, rollout } = statefulSets(scene);
    await deploy({ replicas: 2 });
    behave({ waiting: 'ImagePullBackOff' }, 'app:typo');
    await setImage('app:typo');
    await versions.stay({ 0: '1', 1: 'typo' });
    await rollout('undo');
    await versions.are({ 0: '1', 1: '1' });
  });

  difference('an OnDelete update that has reached every pod becomes current', async (scene) => {
    const { deploy, setImage, remove, statusIs, settled } = statefulSets(scene);
    await deploy({ replicas: 1, updateStrategy: { type: 'OnDelete' } });
    await setImage('app:2');
    await statusIs({});
    await remove(0);
    expect((await settled()).status.currentReplicas).toBe(1);
  });

  difference('an update becomes current only when its pods are available', async (scene) => {
    const { deploy, change, hold, setImage, versions, statusIs } = statefulSets(scene);
    const { status } = await deploy({ replicas: 1 });
    const release = hold('ready', 'app:2');
    await setImage('app:2');
    await versions.are({ 0: '2' });
    await change({ minReadySeconds: 600 });
    await statusIs({});
    release();
    expect((await statusIs({ readyReplicas: 1, updatedReplicas: 1 })).status.currentRevision).toBe(
      status.currentRevision,
    );
  });

  difference(
    'pods that fail at once are remade with back-off, until the template changes',
    async (scene) => {
      const { declare, behave, list, setImage, settled, warned } = statefulSets(scene);
      behave({ rejected: 'OutOfcpu' }, 'app:1');
      await declare({ replicas: 1 });
      await warned('BackOff');
      await consistently(async () => {
        const made = (await list(Events)).find(({ reason }) => reason === 'SuccessfulCreate');
        expect(made?.count ?? 0).toBeLessThan(9);
      });
      await setImage('app:2');
      await settled();
    },
  );

  difference(
    'a change to Retain reaches the claims of unready and scaled-down ordinals',
    async (scene) => {
      const { deploy, change, settled, owners, pod, unready, when } = statefulSets(scene);
      await deploy({ ...CLAIMED, replicas: 2, ...retaining('Delete', 'Retain') });
      await change({ replicas: 1 });
      await settled();
      await owners.are({ 0: 'web', 1: 'web' });
      await unready(await pod(0));
      await when(({ status }) => !status.readyReplicas);
      await change(retaining('Retain', 'Retain'));
      await owners.are({ 0: '', 1: '' });
    },
  );

  scenario('warns of a claim for which the policy is ignored', async (scene) => {
    const { deploy, warned } = statefulSets(scene);
    const { client } = scene.cluster;
    const other = await client.create(ConfigMaps, {
      metadata: { namespace: scene.namespace, name: 'other' },
    });
    const metadata = {
      namespace: scene.namespace,
      name: 'data-web-0',
      ownerReferences: [controllerReference(ConfigMaps, other)],
    };
    await client.create(PersistentVolumeClaims, { ...CLAIMED.volumeClaimTemplates[0], metadata });
    await deploy({ ...CLAIMED, replicas: 1, ...retaining('Delete', 'Retain') });
    await warned('ConflictingController');
  });

  difference('a pod that lacks a newly added claim does not stop the update', async (scene) => {
    const { at, deploy, declare, versions } = statefulSets(scene);
    const { client } = scene.cluster;
    await deploy({ replicas: 2 });
    await client.delete(StatefulSets, at, { propagationPolicy: 'Orphan' });
    await eventually(async () => !(await client.get(StatefulSets, at)));
    await declare({ ...CLAIMED, replicas: 2, template: template('app:2') });
    await versions.are({ 0: '2', 1: '2' });
  });

  scenario('does not warn of a pod that fails as it is deleted', async (scene) => {
    const { deploy, pod, rollPastFailure, versions } = statefulSets(scene);
    await deploy({ replicas: 2 });
    await rollPastFailure(await pod(1), 'app:2');
    await versions.are({ 0: '2', 1: '2' });
  });
}
