import {
  inParallel,
  isOutcomeUnknown,
  messageOf,
  refusedFor,
  VolumeAttachments,
  type Api,
  type Pass,
  type Queue,
  type Term,
} from '@kcm/core';
import { doubtAfter, expiryMs, reviewDoubts } from './doubts.js';
import { narrate } from './narration.js';
import type { Ground } from './node-state.js';
import { occupies, plan, type Status, type Step } from './plan.js';
import { ATTACHER_PATIENCE_MS, attachFailed, eventsFor, type PodEvent } from './pod-events.js';
import { canAttach, survey, type Site, type Survey, type World } from './survey.js';
import { AttachmentView, NodeView, PodView, type Attachment } from './views.js';
import { csiIdentityOf } from './volume.js';

/** Only a change to some object ends these, so they cost nothing while they last. */
const AT_REST: readonly Status[] = ['absent', 'unmanaged', 'kept', 'attached'];
/** The cache normally catches up with a live read well within this, and then wakes the volume itself. */
const RETRY_ABANDONED_MS = 1000;

export interface Outlets extends Pick<Term, 'events' | 'logger' | 'isDryRun'> {
  readonly queue: Pick<Queue, 'add' | 'addAfter'>;
  readonly countForced: (ground: Ground) => void;
}

/** Carries out the plan for one volume. No two reconciles of a volume overlap, and nothing else attaches it. */
export class VolumeReconciler {
  constructor(
    private readonly world: World,
    private readonly outlets: Outlets,
  ) {}

  async reconcile(volumeName: string, { api, explain }: Pass): Promise<void> {
    const { memory, writer } = this.world;
    await this.#reviewDoubts(volumeName, api);
    const found = survey(volumeName, this.world);
    const steps = [...plan(found.sites, found.rules)];
    // Nothing is awaited until every request is replaced, so no node is written from an older plan.
    for (const [site, step] of steps) {
      writer.ask(site.nodeName, volumeName, step.entry);
      this.#remember(found, site, step);
      this.#announce(found, site, step);
      if (AT_REST.includes(step.status) && expiryMs(site.memo) === Infinity) continue;
      explain(narrate(found, site, step));
      this.outlets.queue.addAfter(volumeName, this.#nextLookInMs(site, step));
    }
    const memos = found.sites
      .map(({ memo }) => memo)
      .filter((memo) => memo.isWanted || memo.isOccupied);
    if (memos.length > 0) memory.set(volumeName, memos);
    else memory.delete(volumeName);

    const work = steps.filter(([, step]) => step.create ?? step.detach);
    if (work.length === 0) return;
    await inParallel(work, ([site, step]) =>
      step.create ? this.#attach(volumeName, site, api) : this.#detach(volumeName, site, api),
    );
  }

  async #reviewDoubts(volumeName: string, reader: Api): Promise<void> {
    const { memory, clock, caches } = this.world;
    const nowMs = clock.monotonic();
    for (const memo of memory.get(volumeName) ?? []) {
      if (memo.attachmentName && expiryMs(memo) <= nowMs)
        await reviewDoubts(memo, memo.attachmentName, { ...caches, reader, nowMs });
    }
  }

  #remember({ volumeName, rules }: Survey, site: Site, step: Step): void {
    const { memo, object } = site;
    const nowMs = this.world.clock.monotonic();
    if (memo.status !== step.status) memo.statusSinceMs = nowMs;
    memo.status = step.status;
    memo.isHolder = step.holds;
    memo.isWanted = site.demand === 'wanted' || site.users.some(({ volume }) => volume.problem);
    memo.isOccupied = step.holds || occupies(site, rules);
    memo.unwantedSinceMs = site.demand === 'none' ? (memo.unwantedSinceMs ?? nowMs) : undefined;
    if (!site.mayYetAppear) memo.createDoubt &&= undefined;
    if (!site.mayYetVanish) memo.deleteDoubt &&= undefined;
    if (site.node.presence !== 'deleted') memo.lastReport &&= undefined;
    if (object) this.world.strays.recognize(object, volumeName);
  }

  #announce(found: Survey, site: Site, step: Step): void {
    const { memo } = site;
    const nowMs = this.world.clock.monotonic();
    const events = eventsFor(found, site, step, nowMs - (memo.statusSinceMs ?? nowMs));
    const text = events.map(({ pod, message }) => pod.metadata.uid + message).join();
    // Events expire, so a warning is repeated for as long as the volume waits.
    const repeats = step.status !== 'listing' && !AT_REST.includes(step.status);
    const isDue =
      repeats && nowMs - (memo.told?.atMs ?? 0) >= this.world.options.reconcileSyncPeriodMs;
    if (text === (memo.told?.text ?? '') && !isDue) return;
    memo.told = text ? { text, atMs: nowMs } : undefined;
    for (const event of events) this.#record(event);
  }

  #record({ pod, type, reason, message }: PodEvent): void {
    this.outlets.events[type](PodView, pod, reason, message);
  }

  #nextLookInMs({ memo, demand, overdueInMs }: Site, { status }: Step): number {
    const nowMs = this.world.clock.monotonic();
    const silentSinceMs = status === 'attaching' ? memo.statusSinceMs : undefined;
    const delaysMs = [
      this.world.options.reconcileSyncPeriodMs,
      demand === 'none' ? overdueInMs : Infinity,
      (silentSinceMs ?? Infinity) + ATTACHER_PATIENCE_MS - nowMs,
    ].filter((delayMs) => delayMs > 0);
    return Math.min(...delaysMs, expiryMs(memo) - nowMs);
  }

  async #attach(volumeName: string, { nodeName, users, memo }: Site, api: Api): Promise<void> {
    const source = users.find((user) => canAttach(user, this.world.caches))?.volume.source;
    const attacher = csiIdentityOf(volumeName)?.driver;
    if (!source || !attacher) throw new Error(`${volumeName} is not a CSI volume`);
    const earlier = memo.createDoubt;
    try {
      const metadata = { name: memo.attachmentName };
      await api.create(VolumeAttachments, { metadata, spec: { attacher, nodeName, source } });
      if (earlier) memo.createDoubt = { ...earlier, isRetried: true };
    } catch (error) {
      if (refusedFor(error, 'AlreadyExists')) throw error;
      if (isOutcomeUnknown(error)) {
        const doubt = doubtAfter(error, this.world.clock.monotonic(), earlier);
        memo.createDoubt = { ...doubt, isRetried: !!earlier };
      }
      for (const user of users) this.#record(attachFailed(user, messageOf(error)));
      throw error;
    }
  }

  /**
   * Kubelet reports a volume in use, then looks for its entry, and only then mounts it. We remove the
   * entry, then look for the report, and only then detach. One of the two always sees the other.
   */
  async #detach(volumeName: string, { nodeName: name, memo }: Site, api: Api): Promise<void> {
    const { queue, logger, countForced, isDryRun } = this.outlets;
    const node = await api.get(NodeView, { name });
    const { sites, rules } = survey(volumeName, this.world, { name, node });
    const [site, step] = [...plan(sites, rules)].find(([one]) => one.nodeName === name) ?? [];
    if (!site || !step?.detach) {
      queue.addAfter(volumeName, RETRY_ABANDONED_MS);
      return;
    }
    if (site.object) await this.#delete(site.object, site, api);
    if (isDryRun) return;
    memo.isHolder = false;
    queue.add(volumeName);
    if (step.detach === 'unmounted') return;
    countForced(step.detach);
    logger.warn(
      { volume: volumeName, node: name, reason: step.detach },
      'Detached a volume by force',
    );
  }

  async #delete(attachment: Attachment, { memo }: Site, api: Api): Promise<void> {
    try {
      await api.delete(AttachmentView, attachment);
    } catch (error) {
      if (isOutcomeUnknown(error)) {
        const doubt = doubtAfter(error, this.world.clock.monotonic(), memo.deleteDoubt);
        memo.deleteDoubt = { ...doubt, uid: attachment.metadata.uid };
      }
      throw error;
    }
  }
}
