import { expect, it } from '@jest/globals';
import { Schedule } from './schedule.js';

const PERIOD_MS = 15_000;
const keys = Array.from({ length: 2000 }, (_, i) => `ns/${i}`);

/** The fewest and most evaluations in any 100 ms of the period. Perfect is 13.3 for 2,000. */
function crowding(times: number[]) {
  const counts = Array.from({ length: PERIOD_MS / 100 }, () => 0);
  for (const time of times) counts[Math.floor((time % PERIOD_MS) / 100)]!++;
  return [Math.min(...counts), Math.max(...counts)];
}

function expectEven(times: number[]) {
  const [fewest, most] = crowding(times);
  expect(fewest).toBeGreaterThanOrEqual(11);
  expect(most).toBeLessThanOrEqual(15);
}

it('spreads 2,000 autoscalers evenly over the first period', () => {
  const schedule = new Schedule(PERIOD_MS, 777);
  const times = keys.map((key) => schedule.nextAt(key, 777));
  expect(times.every((time) => time >= 777 && time < 777 + PERIOD_MS)).toBe(true);
  expectEven(times);
  expect(new Set(times).size).toBe(150);
});

it('brings each up exactly once a period, however late its evaluations start', () => {
  const schedule = new Schedule(PERIOD_MS, 0);
  for (const [i, key] of keys.entries()) {
    const first = schedule.nextAt(key, 0);
    let due = first;
    for (let round = 0; round < 100; round++)
      due = schedule.after(key, due + ((i * round) % 5000) - 1);
    expect(due).toBeCloseTo(first + 100 * PERIOD_MS);
  }
});

it('spreads those that were created, or held up, at one moment, and gives each a rest first', () => {
  const schedule = new Schedule(PERIOD_MS, 0);
  const times = keys.map((key) => schedule.after(key, 50_000));
  expectEven(times);
  expect(Math.min(...times)).toBeGreaterThanOrEqual(50_000 + PERIOD_MS / 2);
});

it('stays even when autoscalers are replaced', () => {
  const schedule = new Schedule(PERIOD_MS, 0);
  const current = keys
    .map((key) => [key, schedule.nextAt(key, 0)] as const)
    .map(([key, time]) => {
      if (time > PERIOD_MS / 2) return time;
      schedule.release(key);
      return schedule.nextAt(`new ${key}`, 0);
    });
  expectEven(current);
});
