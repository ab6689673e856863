import { expect } from '@jest/globals';
import {
  ControllerRevisions,
  DaemonSets,
  Events,
  isTerminating,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { template, workloads } from './workloads.fixture.js';

export const imageOf = (pod) => pod.spec.containers[0].image;
export const uidsOf = (objects) => objects.map(({ metadata }) => metadata.uid).sort();
export const CLAIMED = {
  volumeClaimTemplates: [
    {
      metadata: { name: 'data', labels: { tier: 'fast' } },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    },
  ],
};

/** What is done to a StatefulSet or DaemonSet named web. */
function sets(scene, resource) {
  const { cluster, namespace } = scene;
  const base = workloads(scene);
  const { at, list } = base;
  const change = (spec) => cluster.client.patch(resource, at, { spec });
  const setImage = (image) =>
    cluster.client.patch(
      resource,
      at,
      { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } },
      { type: 'strategic' },
    );
  const ofImage = (image) => (pod) =>
    pod.metadata.namespace === namespace && (!image || imageOf(pod) === image);
  const when = (check) =>
    cluster.eventually(resource, at, (set) => {
      expect(set.status.observedGeneration).toBe(set.metadata.generation);
      return check(set);
    });
  return {
    ...base,
    change,
    when,
    statusIs: (expected) => when(({ status }) => expect(status).toMatchObject(expected)),
    setImage,
    hold: (step, image) => cluster.nodes.hold(step, ofImage(image)),
    behave: (behaviour, image) => cluster.nodes.behave(behaviour, ofImage(image)),
    unready: (pod) => base.setStatus(pod, { conditions: [{ type: 'Ready', status: 'False' }] }),
    rollout: (...args) =>
      cluster.kubectl('rollout', ...args, `${resource.plural}/web`, '-n', namespace),
    /** Waits for the revisions, as numbers by image. */
    historyIs: (expected) =>
      eventually(async () => {
        const revisions = await list(ControllerRevisions);
        expect(
          revisions.map(({ data, revision }) => [imageOf(data.spec.template), revision]).sort(),
        ).toEqual(Object.entries(expected));
      }),
    /** Rolls to `image` while old pods fail as they are deleted, which is what a real kubelet reports. */
    async rollPastFailure(pod, image) {
      const keep = (finalizers) =>
        cluster.client.patch(Pods, pod.metadata, { metadata: { finalizers } });
      cluster.nodes.behave({ exitCodeOnDelete: 143 }, { namespace });
      await keep(['example.com/keep']);
      await setImage(image);
      await cluster.eventually(Pods, pod.metadata, ({ status }) => status.phase === 'Failed');
      await consistently(async () => {
        expect((await list(Events)).filter(({ type }) => type === 'Warning')).toEqual([]);
      });
      await keep(null);
    },
    warned: (reason) =>
      eventually(async () =>
        expect(await list(Events)).toContainEqual(
          expect.objectContaining({ type: 'Warning', reason }),
        ),
      ),
  };
}

/** Waits for what `read` gives to be as expected, and with `stays` also shows that it remains so. */
function waiting(read) {
  const check = (expected) => async () => expect(await read()).toEqual(expected);
  return {
    are: (expected) => eventually(check(expected)),
    async stay(expected) {
      await eventually(check(expected));
      await consistently(check(expected));
    },
  };
}

const versionOf = (pod) => imageOf(pod).replace('app:', '') + (isTerminating(pod) ? '-' : '');

export function statefulSets(scene) {
  const { cluster, namespace } = scene;
  const base = sets(scene, StatefulSets);
  const at = (name) => ({ namespace, name });
  const byOrdinal = async (resource, describe) =>
    Object.fromEntries(
      (await base.list(resource)).map((one) => [
        one.metadata.name.split('-').at(-1),
        describe(one),
      ]),
    );
  const settled = () =>
    base.when(({ spec: { replicas }, status }) =>
      expect([
        status.replicas,
        status.availableReplicas,
        status.updatedReplicas ?? 0,
        status.currentRevision,
      ]).toEqual([replicas, replicas, replicas, status.updateRevision]),
    );
  const declare = (spec) =>
    base.create(StatefulSets, { replicas: 3, serviceName: 'peers', ...spec });
  return {
    ...base,
    declare,
    settled,
    deploy: (spec) => declare(spec).then(settled),
    pod: (ordinal) => cluster.eventually(Pods, at(`web-${ordinal}`)),
    remove: (ordinal) => cluster.client.delete(Pods, at(`web-${ordinal}`)),
    /** The pods' image tags by ordinal. A terminating pod's ends in a dash. */
    versions: waiting(() => byOrdinal(Pods, versionOf)),
    /** The names of the claims' owners by ordinal. */
    owners: waiting(() =>
      byOrdinal(
        PersistentVolumeClaims,
        ({ metadata }) => metadata.ownerReferences?.map(({ name }) => name).join() ?? '',
      ),
    ),
  };
}

/** The set runs on nodes of its own, which keep other pods off. */
export function daemonSets(scene) {
  const { cluster, namespace } = scene;
  const base = sets(scene, DaemonSets);
  const taint = { key: 'scene', effect: 'NoSchedule' };
  const nodeName = (id) => `${namespace}-${id}`;
  const addNode = (id, { labels, taints = [] } = {}) =>
    cluster.nodes.add(nodeName(id), {
      labels: { scene: namespace, ...labels },
      taints: [taint, ...taints],
      heartbeatMs: 0,
    });
  const nodeOf = ({ spec }) =>
    spec.nodeName ??
    spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]
      .matchFields[0].values[0];
  const podTemplate = (more) => {
    const { metadata, spec } = template();
    return {
      metadata,
      spec: {
        ...spec,
        nodeSelector: { scene: namespace },
        tolerations: [{ key: 'scene', operator: 'Exists' }],
        ...more,
      },
    };
  };
  const byNode = async () => {
    const found = {};
    for (const pod of await base.list(Pods))
      (found[nodeOf(pod).slice(namespace.length + 1)] ??= []).push(versionOf(pod));
    return Object.fromEntries(Object.entries(found).map(([id, all]) => [id, all.sort().join()]));
  };
  const settled = () =>
    base.when(
      ({ status: { desiredNumberScheduled: desired, numberAvailable, updatedNumberScheduled } }) =>
        expect([numberAvailable, updatedNumberScheduled]).toEqual([desired, desired]),
    );
  const declare = (spec, podSpec) =>
    base.create(DaemonSets, { template: podTemplate(podSpec), ...spec });
  return {
    ...base,
    taint,
    nodeName,
    addNode,
    podTemplate,
    declare,
    settled,
    /** Its nodes are named by the letters of `ids`. */
    async deploy(ids, spec, podSpec) {
      await Promise.all([...ids].map((id) => addNode(id)));
      await declare(spec, podSpec);
      return base.statusIs({ desiredNumberScheduled: ids.length, numberAvailable: ids.length });
    },
    pod: async (id) => (await base.list(Pods)).find((pod) => nodeOf(pod) === nodeName(id)),
    /** The pods' image tags by node. A terminating pod's ends in a dash. */
    versions: waiting(byNode),
    /** The same, whichever the nodes. */
    spread: waiting(async () => Object.values(await byNode()).sort()),
  };
}
