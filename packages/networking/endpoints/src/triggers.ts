import { deepEqual, isTerminating, keyOf, type Cache, type Clock } from '@kcm/core';
import {
  Bursts,
  canBeEndpoint,
  selectors,
  type PodView,
  type ServiceView,
} from '@kcm/service-endpoints';

/** Wakes the Services that list a pod or should, each with the time that it may wait for more changes. */
export function wakeOnPods(
  { pods, services }: { readonly pods: Cache<PodView>; readonly services: Cache<ServiceView> },
  clock: Clock,
  wake: (key: string, holdMs: number) => void,
): void {
  const bursts = new Bursts();
  const selecting = (pod: PodView | undefined): ServiceView[] =>
    pod && canBeEndpoint(pod) ? selectors.selecting(services, pod) : [];
  const listing = (pod: PodView | undefined, selected: ServiceView[]): Set<ServiceView> =>
    new Set(
      pod && isTerminating(pod)
        ? selected.filter(({ spec }) => spec?.publishNotReadyAddresses)
        : selected,
    );
  pods.onChange(
    (current, previous) => {
      const selected = selecting(current);
      const isSelectedAlike =
        selected.length > 0 &&
        previous &&
        canBeEndpoint(previous) &&
        deepEqual(current?.metadata.labels, previous.metadata.labels);
      const now = listing(current, selected);
      const before = listing(previous, isSelectedAlike ? selected : selecting(previous));
      for (const service of new Set([...now, ...before])) {
        const change = {
          after: now.has(service) ? current : undefined,
          before: before.has(service) ? previous : undefined,
        };
        wake(keyOf(service.metadata), bursts.holdMs(service, change, clock.monotonic()));
      }
    },
    { keepsNothing: true },
  );
}
