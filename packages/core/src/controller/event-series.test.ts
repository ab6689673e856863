import { expect, it } from '@jest/globals';
import { EventSeries } from './event-series.js';

const made = (message, type = 'Normal') => ({ subject: 'uid', type, reason: 'Made', message });

it('combines the tenth and later different messages for one reason', () => {
  const events = new EventSeries();
  const series = Array.from({ length: 12 }, (_, i) => events.add(made(`pod ${i}`), i));
  expect(new Set(series).size).toBe(10);
  expect(series[11]).toMatchObject({
    count: 3,
    message: '(combined from similar events): pod 11',
    firstAt: 9,
    lastAt: 11,
  });
  expect(events.add(made('much later'), 700_000)).toMatchObject({
    count: 1,
    message: 'much later',
  });
});

it('writes 25 for an object and then one in five minutes, still counting, and keeps room for warnings', () => {
  const events = new EventSeries();
  expect(
    Array.from({ length: 40 }, () => events.add(made('same'), 0)).filter(Boolean),
  ).toHaveLength(25);
  expect(events.add(made('same', 'Warning'), 0)).toBeDefined();
  expect(events.add(made('same'), 300_000)).toMatchObject({ count: 41 });
});
