import type { Calendar, Schedule } from './schedule.js';
import type { Zone } from './zones.js';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** The longest wait for any date is for 29 February, across a year such as 2100. */
const HORIZON_DAYS = 8 * 366;

/** The instants that a schedule means in a zone. No answer costs more for lying far from the last run. */
export class Timetable {
  /** @param anchor What `@every` counts from. */
  constructor(
    private readonly schedule: Schedule,
    private readonly zone: Zone,
    private readonly anchor: number,
  ) {}

  /** The first time after `at`, unless the schedule names no date that exists. */
  next(at: number): number | undefined {
    const { schedule, zone, anchor } = this;
    if ('everyMs' in schedule)
      return lastStep(anchor, schedule.everyMs, Math.max(at, anchor)) + schedule.everyMs;
    const today = Math.floor((at + zone(at)) / DAY_MS);
    for (let day = today; day <= today + HORIZON_DAYS; day++) {
      const found = timesOn(day, schedule, zone).find((time) => time > at);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** The times after `after` and up to `until`, newest first, and no more than `most`. */
  between(after: number, until: number, most: number): number[] {
    if (until <= after) return [];
    const { schedule, zone, anchor } = this;
    if ('everyMs' in schedule) {
      const last = lastStep(anchor, schedule.everyMs, until);
      const times = Array.from({ length: most }, (_, i) => last - i * schedule.everyMs);
      return times.filter((time) => time > after);
    }
    const found: number[] = [];
    const today = Math.floor((until + zone(until)) / DAY_MS);
    const firstDay = Math.max(Math.floor((after + zone(after)) / DAY_MS), today - HORIZON_DAYS);
    for (let day = today; day >= firstDay && found.length < most; day--) {
      found.push(
        ...timesOn(day, schedule, zone)
          .filter((time) => time > after && time <= until)
          .reverse(),
      );
    }
    return found.slice(0, most);
  }

  includes(time: number): boolean {
    return this.between(time - 1, time, 1).length > 0;
  }
}

function lastStep(anchor: number, stepMs: number, until: number): number {
  return anchor + Math.floor((until - anchor) / stepMs) * stepMs;
}

/**
 * A local day's times, in order. One that the clocks skip does not happen. One that they repeat
 * happens once if it is a fixed time of day, while a rhythm carries on through both hours.
 */
function timesOn(day: number, calendar: Calendar, zone: Zone): number[] {
  const midnight = day * DAY_MS;
  if (!isRunDay(new Date(midnight), calendar)) return [];
  const readings = calendar.hours.flatMap((hour) =>
    calendar.minutes.map((minute) => midnight + (hour * 60 + minute) * MINUTE_MS),
  );
  const [from, to] = [midnight - DAY_MS, midnight + 2 * DAY_MS];
  const [before, after] = [zone(from), zone(to)];
  if (before === after) return readings.map((reading) => reading - before);
  const change = changeBetween(from, to, zone);
  const isRepeat = (reading: number): boolean => calendar.isFixedTime && reading - before < change;
  return [
    ...readings.map((reading) => reading - before).filter((time) => time < change),
    ...readings.flatMap((reading) =>
      reading - after < change || isRepeat(reading) ? [] : [reading - after],
    ),
  ];
}

function isRunDay(date: Date, { days, months, weekdays, isEitherDay }: Calendar): boolean {
  if (!months.includes(date.getUTCMonth() + 1)) return false;
  const [byDate, byWeekday] = [
    days.includes(date.getUTCDate()),
    weekdays.includes(date.getUTCDay()),
  ];
  return isEitherDay ? byDate || byWeekday : byDate && byWeekday;
}

/** The first minute with the zone's new offset. */
function changeBetween(from: number, to: number, zone: Zone): number {
  const before = zone(from);
  let [low, high] = [from / MINUTE_MS, to / MINUTE_MS];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (zone(middle * MINUTE_MS) === before) low = middle;
    else high = middle;
  }
  return high * MINUTE_MS;
}
