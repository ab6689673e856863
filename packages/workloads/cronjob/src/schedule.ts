import { parseDuration, parseInt64 } from '@kcm/core';

/** Times of day, on some days of the year. */
export interface Calendar {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly days: readonly number[];
  readonly months: readonly number[];
  readonly weekdays: readonly number[];
  /** Whether a day needs only its date or its weekday to match, as when both are restricted. */
  readonly isEitherDay: boolean;
  /** Whether it names times of day, rather than a rhythm such as every hour or every fifth minute. */
  readonly isFixedTime: boolean;
}

export type Schedule = (Calendar | { readonly everyMs: number }) & {
  /** From a `TZ=` or `CRON_TZ=` prefix, which only old CronJobs can have. */
  readonly zone?: string;
};

interface Field {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly names?: readonly string[];
}

const MINUTE = { name: 'minute', min: 0, max: 59 };
const HOUR = { name: 'hour', min: 0, max: 23 };
const DAY = { name: 'day of month', min: 1, max: 31 };
const MONTH = {
  name: 'month',
  min: 1,
  max: 12,
  names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' '),
};
const WEEKDAY = {
  name: 'day of week',
  min: 0,
  max: 6,
  names: 'sun mon tue wed thu fri sat'.split(' '),
};

const DESCRIPTORS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);
const EVERY = '@every ';
const SPACE = /\p{White_Space}+/u;
const WILDCARD = /^[*?]/;

/** Reads what the apiserver accepts as `spec.schedule`, and throws a `RangeError` for anything else. */
export function parseSchedule(text: string): Schedule {
  const [, zone, rest = ''] = /^(?:CRON_)?TZ=([^ ]*) (.*)$/s.exec(text) ?? [];
  return zone === undefined
    ? parseTimes(text)
    : { ...parseTimes(rest.trim()), zone: zone || 'UTC' };
}

function parseTimes(text: string): Schedule {
  if (text.startsWith(EVERY)) {
    const seconds = Math.floor(parseDuration(text.slice(EVERY.length)) / 1000);
    return { everyMs: Math.max(1, seconds) * 1000 };
  }
  const fields = (DESCRIPTORS.get(text) ?? text).split(SPACE).filter(Boolean);
  if (fields.length !== 5)
    throw new RangeError('it is neither five fields nor a descriptor such as @daily');
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = fields;
  const [hours, days, weekdays] = [
    parseField(hour, HOUR),
    parseField(day, DAY),
    parseField(weekday, WEEKDAY),
  ];
  return {
    minutes: parseField(minute, MINUTE).values,
    hours: hours.values,
    days: days.values,
    months: parseField(month, MONTH).values,
    weekdays: weekdays.values,
    isEitherDay: !days.isAny && !weekdays.isAny,
    isFixedTime: !WILDCARD.test(minute) && !WILDCARD.test(hour) && hours.values.length < 24,
  };
}

interface Values {
  readonly values: number[];
  /** A wildcard without a step. A range of everything is still a restriction. */
  readonly isAny: boolean;
}

function parseField(text: string, field: Field): Values {
  const ranges = text.split(',').flatMap((range) => (range ? [parseRange(range, field)] : []));
  const values = [...new Set(ranges.flatMap((range) => range.values))].sort((a, b) => a - b);
  return { values, isAny: ranges.some(({ isAny }) => isAny) };
}

function parseRange(text: string, { name, min, max, names = [] }: Field): Values {
  const valueOf = (word: string): number =>
    names.includes(word.toLowerCase()) ? min + names.indexOf(word.toLowerCase()) : integerOf(word);
  const [span = '', stepText, ...moreSteps] = text.split('/');
  const [from = '', to, ...moreEnds] = span.split('-');
  // The apiserver reads nothing between a wildcard and its step.
  const isWildcard = from === '*' || from === '?';
  const first = isWildcard ? min : valueOf(from);
  const impliedLast = stepText === undefined ? first : max;
  const last = isWildcard ? max : to === undefined ? impliedLast : valueOf(to);
  const step = integerOf(stepText ?? '1');
  const isWellFormed = moreSteps.length === 0 && (isWildcard || moreEnds.length === 0);
  if (!(isWellFormed && min <= first && first <= last && last <= max && step > 0)) {
    throw new RangeError(
      `${JSON.stringify(text)} is not a ${name} or a range within ${min}-${max}`,
    );
  }
  const length = Math.floor((last - first) / step) + 1;
  return {
    values: Array.from({ length }, (_, i) => first + i * step),
    isAny: isWildcard && step === 1,
  };
}

function integerOf(word: string): number {
  return /^\+?\d+$/.test(word) ? Number(parseInt64(word)) : NaN;
}
