import { allow, defineController, Jobs, Pods, subresource } from '@kcm/core';
import { Memory, options, related, type State } from './declarations.js';
import { JobMetrics } from './metrics.js';
import { abandonedPodsQueue } from './pods/abandoned.js';
import { RelabelledPods } from './pods/relabelled.js';
import { reconcile } from './reconcile.js';
import { externalManagerOf } from './spec.js';

/** Runs each Job's pods until enough have succeeded or too many have failed, and counts each once. */
export const jobController = defineController({
  name: 'job-controller',
  aliases: ['job'],
  queueName: 'job',
  for: Jobs,
  related,
  options,
  permissions: [
    allow(Jobs, 'get'),
    allow(subresource(Jobs, 'status'), 'update'),
    allow(subresource(Jobs, 'finalizers'), 'update'),
    allow(Pods, 'create', 'delete', 'patch', 'list'),
  ],
  // Nothing announces that a quota or an admission policy has stopped refusing pods.
  maxBackoffMs: 15_000,
  memory: () => new Memory(),
  async setup({ caches, metrics: registry, options: values, queue }): Promise<State> {
    const metrics = new JobMetrics(registry);
    const relabelled = new RelabelledPods(caches.primary, caches.pods);
    queue(abandonedPodsQueue(caches, values));
    await caches.pods.follow(
      (pod, previous) => {
        metrics.podChanged(pod, previous);
        relabelled.observe(pod, previous);
      },
      { keepsNothing: true },
    );
    await caches.primary.follow((job, previous) => {
      const manager = job && !previous && externalManagerOf(job, values);
      if (manager) metrics.leftTo(manager);
    });
    return { metrics, relabelled };
  },
  reconcile,
});
