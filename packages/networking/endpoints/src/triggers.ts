import { isTerminating, keyOf, type Cache, type Clock } from '@kcm/core';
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
  const listing = (pod: PodView | undefined): ServiceView[] =>
    pod && canBeEndpoint(pod)
      ? selectors
          .selecting(services, pod)
          .filter(({ spec }) => !isTerminating(pod) || spec?.publishNotReadyAddresses)
      : [];
  pods.onChange(
    (current, previous) => {
      const [now, before] = [new Set(listing(current)), new Set(listing(previous))];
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
