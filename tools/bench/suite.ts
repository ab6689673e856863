import type { Implementation } from './contender.js';
import type { Results } from './results.js';

export interface Run {
  readonly results: Results;
  readonly implementations: readonly Implementation[];
  readonly signal: AbortSignal;
  /** How often to take a measure that is taken in turns, if not as often as its suite would. */
  readonly rounds?: number;
  /** A count of the full benchmark, at the size of this run. */
  readonly sized: (count: number) => number;
}

/** Some measures, taken on a cluster of their own. */
export type Suite = (run: Run) => Promise<void>;

/** Who goes when in so many rounds. The first changes each round, since a machine's speed drifts. */
export function inTurns({ implementations }: Run, rounds: number): Implementation[] {
  return Array.from({ length: rounds }, (_, round) =>
    round % 2 === 0 ? implementations : implementations.toReversed(),
  ).flat();
}

export const counted = (count: number, what: string): string =>
  `${count.toLocaleString('en')} ${what}`;
