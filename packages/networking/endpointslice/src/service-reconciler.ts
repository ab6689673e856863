import {
  isTerminating,
  keyOf,
  messageOf,
  hasReason,
  withLabels,
  type Labels,
  type Pass,
  type Queue,
  type Term,
} from '@kcm/core';
import { selectorOf, type ServiceView, type ServiceViews } from '@kcm/service-endpoints';
import type { options, watches } from './declarations.js';
import { sliceMetrics, type SliceMetrics } from './metrics.js';
import {
  describePlan,
  failureNotice,
  noticesOf,
  post,
  STALE_SLICES,
  type Notice,
} from './notices.js';
import { planSlices, type Plan } from './plan.js';
import { SliceWriter } from './slice-writer.js';
import { byService, isOwnedBy } from './slices.js';
import { TriggerTimes } from './trigger-times.js';
import { byTopologyMode, wakeOnPods, wakeOnSlices } from './triggers.js';
import { zoneSharesOf, type ZoneShares } from './zone-shares.js';

export interface Memory {
  /** What held after the last reconcile, and so needs no further event. */
  notices: readonly Notice[];
}

type SliceTerm = Term<typeof watches & { primary: typeof ServiceViews }, typeof options>;

/** Keeps the slices of every Service for one term of leadership. */
export class ServiceReconciler {
  readonly #term: SliceTerm;
  readonly #metrics: SliceMetrics;
  readonly #writer: SliceWriter;
  readonly #triggerTimes = new TriggerTimes();
  /** Worked out when a Service first needs it after a node's change. */
  #zones?: { readonly shares: ZoneShares | undefined };

  constructor(term: SliceTerm, queue: Queue) {
    this.#term = term;
    this.#metrics = sliceMetrics(term.metrics, term.signal);
    this.#writer = new SliceWriter(this.#metrics.wrote);
    const { primary: services, ...caches } = term.caches;
    const { batchPeriodMs } = term.options;
    const context = { ...caches, services, queue, clock: term.clock, batchPeriodMs };
    wakeOnPods(context, this.#triggerTimes);
    wakeOnSlices(context, this.#writer);
    caches.nodes.onChange(() => {
      this.#zones = undefined;
      for (const { metadata } of services.by(byTopologyMode, 'Auto'))
        queue.add(keyOf(metadata), true);
    });
  }

  async reconcile(service: ServiceView, memory: Memory, pass: Pass): Promise<void> {
    const selector = selectorOf(service);
    let notices: Notice[];
    try {
      notices =
        selector && !isLosingDependents(service)
          ? noticesOf(service, await this.#update(service, selector, pass), memory.notices)
          : this.#leave(service, pass);
    } catch (error) {
      if (!hasReason(error, 'NamespaceTerminating')) this.#fail(service, error);
      pass.explain('Its namespace is being deleted, so no slice can be made.');
      return;
    }
    this.#metrics.synced('success');
    for (const notice of notices) {
      pass.explain(notice.message);
      const isNews = !memory.notices.some(({ message }) => message === notice.message);
      if (isNews) post(this.#term.events, service, notice);
    }
    memory.notices = notices;
  }

  async #update(service: ServiceView, selector: Labels, { api, explain }: Pass): Promise<Plan> {
    const { caches, options } = this.#term;
    const key = keyOf(service.metadata);
    const triggerTime = this.#triggerTimes.take(service);
    const plan = planSlices({
      ...options,
      service,
      pods: withLabels(caches.pods, service.metadata.namespace, selector),
      slices: caches.slices.by(byService, key),
      nodeNamed: (name) => caches.nodes.get({ name }),
      zoneShares: () => (this.#zones ??= { shares: zoneSharesOf(caches.nodes.list()) }).shares,
      triggerTime,
    });
    describePlan(plan).forEach(explain);
    this.#metrics.planned(key, plan);
    await this.#writer.carryOut(key, plan, api).catch((error: unknown) => {
      this.#triggerTimes.note(service, triggerTime);
      throw error;
    });
    return plan;
  }

  /** For a Service whose slices are not ours to write. */
  #leave(service: ServiceView, { explain }: Pass): Notice[] {
    this.#metrics.forget(keyOf(service.metadata));
    if (isLosingDependents(service)) explain('The garbage collector is dealing with its slices.');
    else if (service.spec?.type === 'ExternalName') explain('An ExternalName needs no slices.');
    else {
      explain('It has no selector, so its endpoints are for someone else to list.');
      const slices = this.#term.caches.slices.by(byService, keyOf(service.metadata));
      if (slices.some((slice) => isOwnedBy(slice, service))) return [STALE_SLICES];
    }
    return [];
  }

  #fail(service: ServiceView, error: unknown): never {
    // The cache was behind, and the next reconcile sees what it missed.
    const isStale = hasReason(error, 'Conflict') || hasReason(error, 'NotFound');
    this.#metrics.synced(isStale ? 'stale' : 'error');
    if (!isStale && !this.#term.signal.aborted) {
      post(this.#term.events, service, failureNotice(service, messageOf(error)));
    }
    throw error;
  }

  forget(service: ServiceView): void {
    this.#triggerTimes.forget(service);
    this.#metrics.forget(keyOf(service.metadata));
    this.#writer.forget(keyOf(service.metadata));
  }
}

/** Replacing the slices that the collector deletes or orphans would keep the Service from going. */
function isLosingDependents(service: ServiceView): boolean {
  const { finalizers = [] } = service.metadata;
  return (
    isTerminating(service) &&
    finalizers.some((name) => ['foregroundDeletion', 'orphan'].includes(name))
  );
}
