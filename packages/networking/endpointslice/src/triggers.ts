import {
  byNode,
  deepEqual,
  keyOf,
  SelectorIndex,
  type Cache,
  type Clock,
  type EndpointSlice,
  type Index,
  type Labels,
  type Queue,
} from '@kcm/core';
import { Bursts } from './bursts.js';
import { canBeEndpoint, giveSameEndpoint, zoneOf } from './endpoints.js';
import { isAuto } from './hints.js';
import type { SliceWriter } from './slice-writer.js';
import { byService } from './slices.js';
import type { TriggerTimes } from './trigger-times.js';
import type { NodeView, PodView, ServiceView } from './views.js';

/** Slows a fight with another program that keeps editing our slices. */
const REPAIR_DELAY_MS = 1000;

/** The labels of a Service's pods, or undefined if its endpoints are not this controller's business. */
export function selectorOf({ spec }: ServiceView): Labels | undefined {
  const hasSelector = Object.keys(spec?.selector ?? {}).length > 0;
  return hasSelector && spec?.type !== 'ExternalName' ? spec?.selector : undefined;
}

export const selectors = new SelectorIndex(selectorOf);

/** Files the Services whose hints depend on every node. */
export const byTopologyMode: Index<ServiceView> = (service) => (isAuto(service) ? ['Auto'] : []);

export interface TriggerContext {
  readonly services: Cache<ServiceView>;
  readonly pods: Cache<PodView>;
  readonly nodes: Cache<NodeView>;
  readonly slices: Cache<EndpointSlice>;
  readonly queue: Queue;
  readonly clock: Clock;
  readonly batchPeriodMs: number;
}

/** Wakes the Services that a pod joins, leaves, or gives another endpoint. */
export function wakeOnPods(context: TriggerContext, triggerTimes: TriggerTimes): void {
  const { pods, queue, clock, batchPeriodMs } = context;
  const bursts = new Bursts();
  pods.onChange((...versions) => {
    const [current, previous] = versions.map((pod) =>
      pod && canBeEndpoint(pod) ? pod : undefined,
    );
    const both = current && previous;
    const isSameEndpoint = both && giveSameEndpoint(current, previous);
    const hasSameLabels = both && deepEqual(current.metadata.labels, previous.metadata.labels);
    if (isSameEndpoint && hasSameLabels) return;
    const now = servicesOf(context, current);
    const before = hasSameLabels ? now : servicesOf(context, previous);
    for (const service of new Set([...now, ...before])) {
      const [isIn, wasIn] = [now.has(service), before.has(service)];
      if (isIn && wasIn && isSameEndpoint) continue;
      const change = { after: isIn ? current : undefined, before: wasIn ? previous : undefined };
      if (change.after) triggerTimes.notePod(service, change.after, change.before);
      const holdMs = bursts.holdMs(service, change, clock.monotonic());
      queue.addAfter(keyOf(service.metadata), Math.max(holdMs, batchPeriodMs));
    }
  });
}

/** Wakes the Services with pods on a node that came, went or changed zone, and those in Auto mode. */
export function wakeOnNodes(context: TriggerContext): void {
  const { services, pods, nodes, queue } = context;
  nodes.onChange((current, previous) => {
    for (const { metadata } of services.by(byTopologyMode, 'Auto'))
      queue.add(keyOf(metadata), true);
    if (current && previous && zoneOf(current) === zoneOf(previous)) return;
    for (const pod of pods.by(byNode, (current ?? previous)?.metadata.name ?? '')) {
      for (const { metadata } of servicesOf(context, pod)) queue.add(keyOf(metadata));
    }
  });
}

/** Wakes a Service when anyone else makes, edits or deletes one of its slices. */
export function wakeOnSlices(context: TriggerContext, writer: SliceWriter): void {
  const { slices, queue, batchPeriodMs } = context;
  slices.onChange((current, previous) => {
    const slice = current ?? previous;
    if (!slice) return;
    for (const key of new Set([...byService(slice), ...byService(previous ?? slice)])) {
      void writer.wrote(key, slice, !current).then((isOurs) => {
        if (!isOurs) queue.addAfter(key, Math.max(REPAIR_DELAY_MS, batchPeriodMs));
      });
    }
  });
}

function servicesOf({ services }: TriggerContext, pod: PodView | undefined): Set<ServiceView> {
  return new Set(pod && selectors.selecting(services, pod));
}
