import {
  DaemonSets,
  isOutcomeUnknown,
  keyOf,
  messageOf,
  Pods,
  hasReason,
  type DaemonSet,
} from '@kcm/core';
import { isOvertaken } from '@kcm/pod-control';
import type { Context } from './context.js';
import type { Deletion } from './node-plan.js';
import { DaemonPods, podFor } from './pods.js';
import type { Progress } from './progress.js';

/** Writes one set's pods, and tells of each write in an event. */
export class PodWriter {
  constructor(
    private readonly set: DaemonSet,
    private readonly hash: string,
    private readonly progress: Progress,
    private readonly context: Context,
  ) {}

  async create(node: string): Promise<void> {
    const { set, hash, context } = this;
    await this.#writing(node, 'FailedCreate', 'Error creating', async () => {
      const pod = await context.api.create(Pods, podFor(set, hash, node), {
        answer: DaemonPods,
        slot: node,
      });
      context.events.normal(
        DaemonSets,
        set,
        'SuccessfulCreate',
        `Created pod: ${pod.metadata.name}`,
      );
    });
  }

  async delete(node: string, { pod, reason }: Deletion): Promise<void> {
    const { set, progress } = this;
    const { api, events, clock } = this.context;
    await this.#writing(node, 'FailedDelete', 'Error deleting', async () => {
      const found = `Found ${reason} daemon pod ${keyOf(pod.metadata)} on node ${node}`;
      if (reason === 'failed')
        events.warning(DaemonSets, set, 'FailedDaemonPod', `${found}, will try to kill it`);
      if (reason === 'succeeded')
        events.normal(DaemonSets, set, 'SucceededDaemonPod', `${found}, will try to delete it`);
      const existed = await api.delete(Pods, pod);
      if (reason === 'failed') progress.backOff.count(node, clock.now());
      if (existed)
        events.normal(DaemonSets, set, 'SuccessfulDelete', `Deleted pod: ${pod.metadata.name}`);
    });
  }

  async #writing(
    node: string,
    failure: string,
    prefix: string,
    write: () => Promise<void>,
  ): Promise<void> {
    const { set, progress, context } = this;
    if (this.#isOvertaken()) return;
    try {
      await write();
    } catch (error) {
      progress.plans.postpone(node, isOutcomeUnknown(error));
      if (!hasReason(error, 'NamespaceTerminating')) {
        context.events.warning(DaemonSets, set, failure, `${prefix}: ${messageOf(error)}`);
      }
      throw error;
    } finally {
      // The next reconcile waits for the cache to show this write, but not for the listeners to hear of it.
      progress.changedNodes.add(node);
    }
  }

  #isOvertaken(): boolean {
    return isOvertaken(this.set, this.context.caches.primary.get(this.set.metadata));
  }
}
