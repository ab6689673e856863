import { expect, it } from '@jest/globals';
import { timestamp } from '@kcm/core';
import fc from 'fast-check';
import { parseSchedule } from './schedule.js';
import { Timetable } from './timetable.js';
import { formatIn, Zones } from './zones.js';

const zones = new Zones();
const DAY_MS = 86_400_000;

function timetableOf(text, zone, anchor = 0) {
  const schedule = parseSchedule(text);
  return new Timetable(schedule, zones.get(schedule.zone ?? zone), anchor);
}

it.each([
  ['@weekly', 'UTC', '2030-01-01T00:00', ['2030-01-06T00:00', '2030-01-13T00:00']],
  ['@yearly', 'UTC', '2030-01-01T00:00', ['2031-01-01T00:00']],
  ['@every 1h30m', 'UTC', '2030-01-01T00:07', ['2030-01-01T01:37', '2030-01-01T03:07']],
  ['0 0 2 * fri', 'UTC', '2030-01-01T00:00', ['2030-01-02T00:00', '2030-01-04T00:00']],
  ['0 0 ? * fri', 'UTC', '2030-01-01T00:00', ['2030-01-04T00:00']],
  ['0 0 */10 * fri', 'UTC', '2030-01-01T00:00', ['2030-01-04T00:00', '2030-01-11T00:00']],
  ['0 0 29 2 *', 'UTC', '2096-03-01T00:00', ['2104-02-29T00:00']],
  ['CRON_TZ=Asia/Tokyo 0 9 * * *', 'UTC', '2030-01-01T00:00', ['2030-01-02T00:00']],
  // Summer time ends, and then begins.
  ['30 2 * * *', 'Europe/Berlin', '2030-10-26T12:00', ['2030-10-27T00:30', '2030-10-28T01:30']],
  ['30 * * * *', 'Europe/Berlin', '2030-10-27T00:00', ['2030-10-27T00:30', '2030-10-27T01:30']],
  ['*/30 2 * * *', 'Europe/Berlin', '2030-10-27T00:00', ['2030-10-27T00:30', '2030-10-27T01:00']],
  [
    '45 1 * * *',
    'Australia/Lord_Howe',
    '2030-04-06T00:00',
    ['2030-04-06T14:45', '2030-04-07T15:15'],
  ],
  ['@daily', 'America/Havana', '2030-11-03T00:00', ['2030-11-03T04:00', '2030-11-04T05:00']],
  ['30 2 * * *', 'Europe/Berlin', '2030-03-30T12:00', ['2030-04-01T00:30']],
])('reads %j in %s after %s', (text, zone, from, expected) => {
  let time = Date.parse(`${from}Z`);
  const timetable = timetableOf(text, zone, time);
  expect(expected.map(() => timestamp((time = timetable.next(time))).slice(0, 16))).toEqual(
    expected,
  );
});

it('finds no time for a date that does not exist', () => {
  expect(timetableOf('0 0 30 2 *', 'UTC').next(0)).toBeUndefined();
  expect(timetableOf('0 0 30 2 *', 'UTC').between(0, Date.UTC(2030, 0), 1)).toEqual([]);
});

it('finds no time in a span that ends before it begins', () => {
  expect(timetableOf('* * * * *', 'Asia/Kolkata').between(0, -Infinity, 1)).toEqual([]);
});

it('agrees with reading the clock, forwards and backwards, around changes of offset', () => {
  const changes = fc.constantFrom(
    ['Europe/Berlin', '2030-03-31'],
    ['Europe/Berlin', '2030-10-27'],
    ['America/Santiago', '2024-04-07'],
    ['America/Santiago', '2024-09-08'],
    ['America/St_Johns', '2030-11-03'],
    ['Australia/Lord_Howe', '2030-10-06'],
    ['Pacific/Apia', '2011-12-30'],
  );
  const hours = fc.uniqueArray(fc.constantFrom(0, 1, 2, 3, 23), { minLength: 1 });
  fc.assert(
    fc.property(changes, hours, fc.boolean(), ([timeZone, date], chosen, isRhythm) => {
      const clock = new Intl.DateTimeFormat('sv', {
        timeZone,
        dateStyle: 'short',
        timeStyle: 'short',
      });
      const [from, to] = [Date.parse(date) - DAY_MS, Date.parse(date) + 2 * DAY_MS];
      const seen = new Set();
      const expected = [];
      for (let time = from + 900_000; time <= to; time += 900_000) {
        const reading = clock.format(time);
        const [hour, minute] = reading.slice(-5).split(':').map(Number);
        if (chosen.includes(hour) && minute % 30 === 0 && (isRhythm || !seen.has(reading)))
          expected.push(time);
        seen.add(reading);
      }
      const timetable = timetableOf(`${isRhythm ? '*/30' : '0,30'} ${chosen} * * *`, timeZone);
      expect(timetable.between(from, to, 100).reverse()).toEqual(expected);
      expect([from, ...expected.slice(0, -1)].map((time) => timetable.next(time))).toEqual(
        expected,
      );
    }),
    { seed: 15, numRuns: 60 },
  );
});

it('writes a time with its offset', () => {
  expect(formatIn(zones.get('America/St_Johns'), Date.UTC(2030, 0))).toBe(
    '2029-12-31T20:30:00-03:30',
  );
  expect(formatIn(zones.get('Europe/London'), Date.UTC(2030, 0))).toBe('2030-01-01T00:00:00Z');
});

it('takes a step of up to 64 bits, and refuses a larger one', () => {
  expect(parseSchedule('5/9223372036854775807 * * * *').minutes).toEqual([5]);
  for (const step of ['9223372036854775808', '9'.repeat(400)]) {
    expect(() => parseSchedule(`*/${step} * * * *`)).toThrow('is not a minute');
  }
});
