import type { Subset } from './subsets.js';

/** The most addresses in one Endpoints object. EndpointSlices list them all. */
export const CAPACITY = 1000;

type List = 'addresses' | 'notReadyAddresses';

export function countOf(subsets: readonly Subset[], list: List): number {
  return subsets.reduce((sum, subset) => sum + (subset[list]?.length ?? 0), 0);
}

/** The subsets cut to the capacity, ready addresses first, or `undefined` if they fit. */
export function truncated(subsets: readonly Subset[]): Subset[] | undefined {
  const ready = countOf(subsets, 'addresses');
  if (ready + countOf(subsets, 'notReadyAddresses') <= CAPACITY) return undefined;
  return (
    cut(cut(subsets, 'addresses', CAPACITY), 'notReadyAddresses', Math.max(0, CAPACITY - ready))
      // The apiserver refuses a subset without addresses.
      .filter(
        (subset) => countOf([subset], 'addresses') + countOf([subset], 'notReadyAddresses') > 0,
      )
  );
}

/** Each subset keeps its share of the room, rounded up while there is any. */
function cut(subsets: readonly Subset[], list: List, room: number): Subset[] {
  const total = countOf(subsets, list);
  let left = room;
  return subsets.map((subset) => {
    const all = subset[list] ?? [];
    const kept = all.slice(0, Math.min(left, Math.ceil((all.length * room) / total)));
    left -= kept.length;
    return { ...subset, [list]: kept };
  });
}
