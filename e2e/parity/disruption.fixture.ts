import { expect } from '@jest/globals';
import { controllerReference, PodDisruptionBudgets, Pods } from '@kcm/core';
import { template, workloads } from './workloads.fixture.js';

/** What is done to the budget named web. No controller runs the workloads, and no node the pods. */
export function budgets(scene) {
  const { cluster, namespace } = scene;
  const { client } = cluster;
  const base = workloads(scene);
  const setReady = (pod, status) =>
    base.setStatus(pod, { phase: 'Running', conditions: [{ type: 'Ready', status }] });
  return {
    ...base,
    setReady,
    async pod(name, owner, metadata = {}) {
      const ownerReferences = owner && [controllerReference(owner, owner)];
      const { spec, metadata: labels } = template();
      const pod = await client.create(Pods, {
        metadata: { ...labels, namespace, name, ownerReferences, ...metadata },
        spec: { ...spec, nodeName: 'elsewhere' },
      });
      return setReady(pod, 'True');
    },
    budget: (spec) =>
      client.create(PodDisruptionBudgets, {
        metadata: base.at,
        spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
      }),
    /** Waits for expected, desired, healthy and allowed, in that order. */
    counts: (...expected) =>
      cluster.eventually(PodDisruptionBudgets, base.at, ({ metadata, status }) => {
        expect(status.observedGeneration).toBe(metadata.generation);
        const { expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed } = status;
        expect([expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed]).toEqual(
          expected,
        );
      }),
    /** What the apiserver writes when it allows an eviction, without the deletion that should follow. */
    charge: (name, at) =>
      client.patch(
        PodDisruptionBudgets,
        base.at,
        { status: { disruptedPods: { [name]: at } } },
        { subresource: 'status' },
      ),
  };
}
