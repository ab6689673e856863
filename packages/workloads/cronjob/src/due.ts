import type { CronJob } from '@kcm/core';
import type { Timetable } from './timetable.js';

const MANY_MISSED = 100;

/** The latest time that has come and has had no Job. Earlier ones are never made up for. */
export interface Due {
  readonly time: number;
  /** How long until its starting deadline. Negative once that has passed. */
  readonly leftMs: number;
  /** Whether more than 100 that could still start have been missed. */
  readonly followsManyMissed: boolean;
}

/** @param after The last run, or else the creation; or the edit of the schedule, if that came later. */
export function dueOf(
  { spec }: CronJob,
  timetable: Timetable,
  after: number,
  now: number,
): Due | undefined {
  const times = timetable.between(after, now, MANY_MISSED + 1);
  const [time] = times;
  if (time === undefined) return undefined;
  // Times are whole seconds, so a deadline of 0 allows the second itself.
  const oldest =
    Math.floor(now / 1000) * 1000 - secondsOf(spec?.startingDeadlineSeconds ?? Infinity) * 1000;
  return {
    time,
    leftMs: time - oldest,
    followsManyMissed: (times[MANY_MISSED] ?? -Infinity) > oldest,
  };
}

/** A whole object holds an integer above 2^53 as a bigint, whatever its type says. */
function secondsOf(value: number | bigint): number {
  return Number(value);
}
