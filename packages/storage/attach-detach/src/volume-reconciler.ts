import {
  inParallel,
  isOutcomeUnknown,
  messageOf,
  hasReason,
  VolumeAttachments,
  type Api,
  type Pass,
  type Queue,
  type Term,
} from '@kcm/core';
import { uncertainAfter, expiryMs, expireUncertainWrites } from './placement/uncertain-writes.js';
import { describeStep } from './reporting/step-descriptions.js';
import type { DetachReason } from './nodes/node-state.js';
import { occupies, plan, type Status, type Step } from './placement/plan.js';
import {
  ATTACH_TIMEOUT_MS,
  attachFailed,
  eventsFor,
  type PodEvent,
} from './reporting/pod-events.js';
import {
  canAttach,
  volumeStateOf,
  type VolumeOnNode,
  type VolumeState,
  type TermState,
} from './placement/volume-state.js';
import { AttachmentView, NodeView, PodView, type Attachment } from './views.js';
import { csiIdentityOf } from './demand/volume.js';

/** Only a change to some object ends these, so they cost nothing while they last. */
const AT_REST: readonly Status[] = ['absent', 'unmanaged', 'kept', 'attached'];
/** The cache normally catches up with a live read well within this, and then wakes the volume itself. */
const RETRY_ABANDONED_MS = 1000;

export interface Outputs extends Pick<Term, 'events' | 'logger'> {
  readonly queue: Pick<Queue, 'add' | 'addAfter'>;
  readonly countForced: (reason: DetachReason) => void;
}

/** Carries out the plan for one volume. No two reconciles of a volume overlap, and nothing else attaches it. */
export class VolumeReconciler {
  constructor(
    private readonly state: TermState,
    private readonly outputs: Outputs,
  ) {}

  async reconcile(volumeName: string, { api, explain }: Pass): Promise<void> {
    const { memory, writer } = this.state;
    await this.#expireUncertainWrites(volumeName, api);
    const found = volumeStateOf(volumeName, this.state);
    const steps = [...plan(found.placements, found.rules)];
    // Nothing is awaited until every request is replaced, so no node is written from an older plan.
    for (const [placement, step] of steps) {
      writer.ask(placement.nodeName, volumeName, step.entry);
      this.#remember(found, placement, step);
      this.#announce(found, placement, step);
      if (AT_REST.includes(step.status) && expiryMs(placement.memo) === Infinity) continue;
      explain(describeStep(found, placement, step));
      this.outputs.queue.addAfter(volumeName, this.#nextLookInMs(placement, step));
    }
    const memos = found.placements
      .map(({ memo }) => memo)
      .filter((memo) => memo.isWanted || memo.isOccupied);
    if (memos.length > 0) memory.set(volumeName, memos);
    else memory.delete(volumeName);

    const work = steps.filter(([, step]) => step.create ?? step.replace ?? step.detach);
    if (work.length === 0) return;
    await inParallel(work, ([placement, { create, replace }]) => {
      if (create) return this.#attach(volumeName, placement, api);
      // It must not go if it has since been attached after all.
      if (replace && placement.object) return this.#delete(placement.object, placement, api, true);
      return this.#detach(volumeName, placement, api);
    });
  }

  async #expireUncertainWrites(volumeName: string, reader: Api): Promise<void> {
    const { memory, clock, caches } = this.state;
    const nowMs = clock.monotonic();
    for (const memo of memory.get(volumeName) ?? []) {
      if (memo.attachmentName && expiryMs(memo) <= nowMs)
        await expireUncertainWrites(memo, memo.attachmentName, { ...caches, reader, nowMs });
    }
  }

  #remember({ volumeName, rules }: VolumeState, placement: VolumeOnNode, step: Step): void {
    const { memo, object } = placement;
    const nowMs = this.state.clock.monotonic();
    if (memo.status !== step.status) memo.statusSinceMs = nowMs;
    memo.status = step.status;
    memo.isHolder = step.holds;
    memo.isWanted =
      placement.demand === 'wanted' || placement.users.some(({ volume }) => volume.problem);
    memo.isOccupied = step.holds || occupies(placement, rules);
    memo.unwantedSinceMs =
      placement.demand === 'none' ? (memo.unwantedSinceMs ?? nowMs) : undefined;
    if (!placement.mayYetAppear) memo.uncertainCreate &&= undefined;
    if (!placement.mayYetVanish) memo.uncertainDelete &&= undefined;
    if (placement.node.presence !== 'deleted') memo.lastReport &&= undefined;
    if (object) this.state.unknownAttachments.recognize(object, volumeName);
  }

  #announce(found: VolumeState, placement: VolumeOnNode, step: Step): void {
    const { memo } = placement;
    const nowMs = this.state.clock.monotonic();
    const events = eventsFor(found, placement, step, nowMs - (memo.statusSinceMs ?? nowMs));
    const text = events.map(({ pod, message }) => pod.metadata.uid + message).join();
    // Events expire, so a warning is repeated for as long as the volume waits.
    const repeats = step.status !== 'listing' && !AT_REST.includes(step.status);
    const isDue =
      repeats && nowMs - (memo.lastEvents?.atMs ?? 0) >= this.state.options.reconcileSyncPeriodMs;
    if (text === (memo.lastEvents?.text ?? '') && !isDue) return;
    memo.lastEvents = text ? { text, atMs: nowMs } : undefined;
    for (const event of events) this.#record(event);
  }

  #record({ pod, type, reason, message }: PodEvent): void {
    this.outputs.events[type](PodView, pod, reason, message);
  }

  #nextLookInMs({ memo, demand, overdueInMs }: VolumeOnNode, { status }: Step): number {
    const nowMs = this.state.clock.monotonic();
    const silentSinceMs = status === 'attaching' ? memo.statusSinceMs : undefined;
    const delaysMs = [
      this.state.options.reconcileSyncPeriodMs,
      demand === 'none' ? overdueInMs : Infinity,
      (silentSinceMs ?? Infinity) + ATTACH_TIMEOUT_MS - nowMs,
    ].filter((delayMs) => delayMs > 0);
    return Math.min(...delaysMs, expiryMs(memo) - nowMs);
  }

  async #attach(
    volumeName: string,
    { nodeName, users, memo }: VolumeOnNode,
    api: Api,
  ): Promise<void> {
    const source = users.find((user) => canAttach(user, this.state.caches))?.volume.source;
    const attacher = csiIdentityOf(volumeName)?.driver;
    if (!source || !attacher) throw new Error(`${volumeName} is not a CSI volume`);
    const earlier = memo.uncertainCreate;
    try {
      const metadata = { name: memo.attachmentName };
      await api.create(VolumeAttachments, { metadata, spec: { attacher, nodeName, source } });
      if (earlier) memo.uncertainCreate = { ...earlier, isRetried: true };
    } catch (error) {
      if (hasReason(error, 'AlreadyExists')) throw error;
      if (isOutcomeUnknown(error)) {
        const write = uncertainAfter(error, this.state.clock.monotonic(), earlier);
        memo.uncertainCreate = { ...write, isRetried: !!earlier };
      }
      for (const user of users) this.#record(attachFailed(user, messageOf(error)));
      throw error;
    }
  }

  /**
   * Kubelet reports a volume in use, then looks for its entry, and only then mounts it. We remove the
   * entry, then look for the report, and only then detach. One of the two always sees the other.
   */
  async #detach(
    volumeName: string,
    { nodeName: name, memo }: VolumeOnNode,
    api: Api,
  ): Promise<void> {
    const { queue, logger, countForced } = this.outputs;
    const node = await api.get(NodeView, { name });
    const { placements, rules } = volumeStateOf(volumeName, this.state, { name, node });
    const [placement, step] =
      [...plan(placements, rules)].find(([one]) => one.nodeName === name) ?? [];
    if (!placement || !step?.detach) {
      queue.addAfter(volumeName, RETRY_ABANDONED_MS);
      return;
    }
    if (placement.object) await this.#delete(placement.object, placement, api);
    memo.isHolder = false;
    // Without an attachment to go, no change will bring the volume up again.
    if (!placement.object) queue.add(volumeName);
    if (step.detach === 'unmounted') return;
    countForced(step.detach);
    logger.warn(
      { volume: volumeName, node: name, reason: step.detach },
      'Detached a volume by force',
    );
  }

  async #delete(
    attachment: Attachment,
    { memo }: VolumeOnNode,
    api: Api,
    ifUnchanged = false,
  ): Promise<void> {
    try {
      await api.delete(AttachmentView, attachment, { ifUnchanged });
    } catch (error) {
      if (isOutcomeUnknown(error)) {
        const write = uncertainAfter(error, this.state.clock.monotonic(), memo.uncertainDelete);
        memo.uncertainDelete = { ...write, uid: attachment.metadata.uid };
      }
      throw error;
    }
  }
}
