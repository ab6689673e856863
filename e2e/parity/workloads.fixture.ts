import { expect } from '@jest/globals';
import {
  defineResource,
  Deployments,
  Events,
  isFinished,
  isTerminating,
  Pods,
  ReplicaSets,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const REVISION = 'deployment.kubernetes.io/revision';

const ResourceQuotas = defineResource({
  group: '',
  version: 'v1',
  kind: 'ResourceQuota',
  plural: 'resourcequotas',
  namespaced: true,
});

export function template(image = 'app:1', labels = { app: 'web' }) {
  return { metadata: { labels }, spec: { containers: [{ name: 'app', image }] } };
}

/** What the scenarios of both workload controllers do in one namespace. */
export function workloads({ cluster, namespace }) {
  const { client } = cluster;
  const list = async (resource) => (await client.list(resource, { namespace })).items;
  const pods = async () =>
    (await list(Pods)).filter((pod) => !isFinished(pod) && !isTerminating(pod));
  const setStatus = (pod, status) =>
    client.patch(Pods, pod.metadata, { status }, { subresource: 'status' });

  return {
    at: { namespace, name: 'web' },
    list,
    /** The active ones. */
    pods,
    setStatus,
    podsWhen: (count) =>
      eventually(async () => {
        const found = await pods();
        expect(found).toHaveLength(count);
        return found;
      }),
    fail: (pod) =>
      setStatus(pod, { phase: 'Failed', conditions: [{ type: 'Ready', status: 'False' }] }),
    /** Creates a ReplicaSet or Deployment, by default of one pod and named web. */
    create: (resource, spec = {}, metadata = {}) =>
      client.create(resource, {
        metadata: { namespace, name: 'web', ...metadata },
        spec: { selector: { matchLabels: { app: 'web' } }, template: template(), ...spec },
      }),
    /** Waits for an event, given as `source type reason: message`. */
    event: (line) =>
      eventually(async () => {
        const lines = (await list(Events)).map(
          ({ source, type, reason, message }) =>
            `${source.component} ${type} ${reason}: ${message}`,
        );
        expect(lines).toContainEqual(line);
      }),
    /** Sets a quota that admission enforces, and returns what lifts it. */
    async quota(resource, limit) {
      const hard = { [resource]: String(limit) };
      const metadata = { namespace, name: 'limit' };
      const quota = await client.create(ResourceQuotas, { metadata, spec: { hard } });
      await client.update(
        ResourceQuotas,
        { ...quota, status: { hard, used: { [resource]: '0' } } },
        { subresource: 'status' },
      );
      return () => client.delete(ResourceQuotas, metadata);
    },
  };
}

/** The same, with what is done to the Deployment named web. */
export function deployments(scene) {
  const { cluster, namespace } = scene;
  const base = workloads(scene);
  const { at, list } = base;
  const change = (spec, metadata) => cluster.client.patch(Deployments, at, { spec, metadata });
  const imageOf = (set) => set.spec.template.spec.containers[0].image;
  const sets = async () =>
    Object.fromEntries((await list(ReplicaSets)).map((set) => [imageOf(set), set]));
  const sizes = async () =>
    Object.fromEntries((await list(ReplicaSets)).map((set) => [imageOf(set), set.spec.replicas]));
  const when = (check) =>
    cluster.eventually(Deployments, at, (deployment) => {
      expect(deployment.status.observedGeneration).toBe(deployment.metadata.generation);
      return check(deployment);
    });
  const condition = (expected) =>
    when(({ status }) =>
      expect(status.conditions).toContainEqual(expect.objectContaining(expected)),
    );

  return {
    ...base,
    change,
    condition,
    when,
    /** The ReplicaSets by image. */
    sets,
    sizes,
    deploy: (spec, metadata) => base.create(Deployments, spec, metadata),
    setImage: (image, spec) => change({ ...spec, template: template(image) }),
    sizesWhen: (expected) => eventually(async () => expect(await sizes()).toEqual(expected)),
    rollout: (...args) => cluster.kubectl('rollout', ...args, 'deployment/web', '-n', namespace),
    /** Keeps the pods of an image unready, and returns what ends that. */
    stall: (image) =>
      cluster.nodes.hold(
        'ready',
        ({ metadata, spec }) =>
          metadata.namespace === namespace && spec.containers[0].image === image,
      ),
    complete: () =>
      when(({ spec: { replicas }, status }) => {
        const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
        expect(counts.map((count) => count ?? 0)).toEqual([replicas, replicas, replicas]);
      }),
  };
}
