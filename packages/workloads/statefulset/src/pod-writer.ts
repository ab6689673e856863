import {
  isAbsent,
  isTerminating,
  messageOf,
  Pods,
  hasReason,
  StatefulSets,
  timestamp,
  type StatefulSet,
} from '@kcm/core';
import { CountedPods, isOvertaken, type CountedPod } from '@kcm/pod-control';
import { provideClaims } from './claims.js';
import type { Context } from './context.js';
import { identityLabels, ordinalIn, podFor, podName, type Version } from './identity.js';
import { hasNeverStarted } from './replicas.js';

/** How long a pod that was made outdated on purpose has to start, before it counts as stuck. */
const START_PATIENCE_MS = 300_000;

/** Writes one set's pods, tells of each write in an event, and keeps `pods` in step. */
export class PodWriter {
  constructor(
    private readonly set: StatefulSet,
    private readonly pods: Map<number, CountedPod>,
    private readonly context: Context,
  ) {}

  async create(ordinal: number, version: Version): Promise<void> {
    const { set, context } = this;
    if (this.#isOvertaken()) return;
    const name = podName(set, ordinal);
    const holder = context.caches.pods.get({ namespace: set.metadata.namespace, name });
    if (holder) {
      const message = `${name} is the name of a pod that is not this set's. Waiting for it to go, or to match the selector and have no controller.`;
      context.explain(message);
      context.reportWait(Pods, () => [holder]);
      if (!isTerminating(holder))
        context.events.warning(StatefulSets, set, 'FailedCreate', message);
      return;
    }
    if (!(await provideClaims({ set, ordinal, mayScaleDown: false }, context))) return;
    context.explain(`Creating ${name} at revision ${version.name}.`);
    await this.#reporting('Create', name, async () => {
      const draft = podFor(set, ordinal, version);
      this.pods.set(ordinal, await context.api.create(Pods, draft, { answer: CountedPods }));
    });
    context.memory.updating.delete(ordinal);
  }

  /** Never by force: the name stays taken until the kubelet says that the pod has stopped. */
  async delete(pod: CountedPod, why: string, { ifUnchanged = false } = {}): Promise<void> {
    const { api, explain, now } = this.context;
    if (this.#isOvertaken()) return;
    explain(`Deleting ${pod.metadata.name}: ${why}.`);
    await this.#reporting('Delete', pod.metadata.name, () =>
      api.delete(Pods, pod, { ifUnchanged }),
    );
    const metadata = { ...pod.metadata, deletionTimestamp: timestamp(now) };
    this.pods.set(this.#ordinalOf(pod), { ...pod, metadata });
  }

  async deleteForUpdate(pod: CountedPod): Promise<void> {
    this.context.memory.updating.add(this.#ordinalOf(pod));
    await this.delete(pod, 'it is outdated, and its turn has come');
  }

  /** The deletion is refused if the pod changes after the read, as it does when a container starts. */
  async deleteIfNeverStarted(pod: CountedPod): Promise<void> {
    const { api, clock, explain, memory, requeueAfter } = this.context;
    const remadeAt = memory.remadeAt.get(this.#ordinalOf(pod)) ?? -Infinity;
    const leftMs = remadeAt + START_PATIENCE_MS - clock.monotonic();
    if (leftMs > 0) {
      explain(`${pod.metadata.name} was remade as it was, and has five minutes in which to start.`);
      requeueAfter(leftMs);
      return;
    }
    const live = await api.get(Pods, pod.metadata);
    if (live?.metadata.uid !== pod.metadata.uid || isTerminating(live)) return;
    if (!hasNeverStarted(live)) {
      memory.started.add(pod.metadata.uid);
      requeueAfter(0);
      return;
    }
    memory.updating.add(this.#ordinalOf(pod));
    const { resourceVersion } = live.metadata;
    const read = { ...pod, metadata: { ...pod.metadata, resourceVersion } };
    await this.delete(read, 'it is no longer wanted as it is, and has never started', {
      ifUnchanged: true,
    });
  }

  async restoreIdentity(pod: CountedPod): Promise<void> {
    const changes = { metadata: { labels: identityLabels(this.set, this.#ordinalOf(pod)) } };
    await this.#reporting('Update', pod.metadata.name, () =>
      this.context.api.patch(CountedPods, pod, changes),
    );
  }

  async #reporting(
    verb: 'Create' | 'Update' | 'Delete',
    name: string,
    write: () => Promise<unknown>,
  ): Promise<void> {
    const { set, context } = this;
    const what = `${verb.toLowerCase()} Pod ${name} in StatefulSet ${set.metadata.name}`;
    try {
      await write();
    } catch (error) {
      const isRoutine =
        isAbsent(error, name) ||
        ['AlreadyExists', 'Conflict', 'NamespaceTerminating'].some((reason) =>
          hasReason(error, reason),
        );
      if (!isRoutine)
        context.events.warning(
          StatefulSets,
          set,
          `Failed${verb}`,
          `${what} failed error: ${messageOf(error)}`,
        );
      throw error;
    }
    context.events.normal(StatefulSets, set, `Successful${verb}`, `${what} successful`);
  }

  #isOvertaken(): boolean {
    return isOvertaken(this.set, this.context.caches.primary.get(this.set.metadata));
  }

  #ordinalOf(pod: CountedPod): number {
    return ordinalIn(this.set, pod) ?? -1;
  }
}
