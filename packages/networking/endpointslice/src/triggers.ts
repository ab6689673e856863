import {
  byNode,
  deepEqual,
  keyOf,
  type Cache,
  type Clock,
  type EndpointSlice,
  type Index,
  type TriggerRule,
  type Queue,
} from '@kcm/core';
import {
  Bursts,
  canBeEndpoint,
  REPAIR_DELAY_MS,
  selectors,
  type PodView,
  type ServiceView,
} from '@kcm/service-endpoints';
import { giveSameEndpoint, zoneOf } from './endpoints.js';
import { isAuto } from './hints.js';
import type { SliceWriter } from './slice-writer.js';
import { byService } from './slices.js';
import type { TriggerTimes } from './trigger-times.js';
import type { NodeView } from './views.js';

/** Files the Services whose hints depend on every node. */
export const byTopologyMode: Index<ServiceView> = (service) => (isAuto(service) ? ['Auto'] : []);

export interface TriggerContext {
  readonly services: Cache<ServiceView>;
  readonly pods: Cache<PodView>;
  readonly slices: Cache<EndpointSlice>;
  readonly queue: Queue;
  readonly clock: Clock;
  readonly batchPeriodMs: number;
}

/** Wakes the Services that a pod joins, leaves, or gives another endpoint. */
export function wakeOnPods(context: TriggerContext, triggerTimes: TriggerTimes): void {
  const { pods, queue, clock, batchPeriodMs } = context;
  const bursts = new Bursts();
  pods.onChange(
    (...versions) => {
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
    },
    { keepsNothing: true },
  );
}

/** Wakes the Services with pods on a node that came, went or changed zone. */
export function onZoneChange(
  services: Cache<ServiceView>,
  pods: Cache<PodView>,
): TriggerRule<NodeView> {
  return {
    when: (current, previous) => !current || !previous || zoneOf(current) !== zoneOf(previous),
    keys: ({ metadata }) =>
      pods
        .by(byNode, metadata.name)
        .flatMap((pod) => selectors.selecting(services, pod))
        .map((service) => keyOf(service.metadata)),
  };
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
