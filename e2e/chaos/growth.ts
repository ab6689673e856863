import type { Edit } from './mutants.js';

/** Memos of their real sizes take days to fill, and until then look like a leak. These take minutes. */
export const SMALL_MEMOS: readonly Edit[] = [
  {
    without: "the core's large memos",
    file: 'core/src/controller/memo.ts',
    text: 'maxSize: most',
    replacement: 'maxSize: Math.min(most, 16)',
  },
  {
    without: "the collector's large memos",
    file: 'cluster/garbage-collector/src/owners.ts',
    text: 'const MOST_ANSWERS = 1000;\nconst MOST_ORPHANED = 10_000;',
    replacement: 'const MOST_ANSWERS = 16, MOST_ORPHANED = 16;',
  },
];

/** How far each measure may rise and still count as flat. */
const SLACK = { heapKiB: 512, sockets: 1, timers: 15, promises: 50 };

export type Sample = Record<keyof typeof SLACK, number>;

/** Compares the medians of the second and last quarters. The first is for warming up. */
export function growthIn(samples: readonly Sample[]) {
  const quarter = Math.floor(samples.length / 4);
  if (quarter === 0) throw new Error(`${samples.length} samples are too few to show a trend`);
  return (Object.keys(SLACK) as (keyof Sample)[]).map((measure) => {
    const median = (part: readonly Sample[]) =>
      part.map((sample) => sample[measure]).sort((a, b) => a - b)[part.length >> 1]!;
    const early = median(samples.slice(quarter, 2 * quarter));
    const late = median(samples.slice(-quarter));
    return { measure, early, late, isFlat: late - early <= SLACK[measure] };
  });
}
