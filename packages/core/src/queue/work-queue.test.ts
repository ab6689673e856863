import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Metrics } from '../telemetry/metrics.js';
import { pause } from '../time/signals.js';
import { VirtualClock } from '../time/virtual-clock.js';
import { WorkQueue } from './work-queue.js';
import { Workers } from './workers.js';

function setUp() {
  const clock = new VirtualClock();
  const queue = new WorkQueue(clock, () => undefined);
  const takeAll = () => {
    const keys = [];
    for (let next = queue.take(); next; next = queue.take()) keys.push(next.key);
    return keys;
  };
  return { clock, queue, takeAll };
}

it('merges a key, and holds it back until it is done', () => {
  const { queue, takeAll } = setUp();
  for (const key of 'abab') queue.add(key);
  expect(takeAll()).toEqual(['a', 'b']);
  queue.add('a');
  expect(takeAll()).toEqual([]);
  queue.done('a');
  expect(takeAll()).toEqual(['a']);
});

it('puts new work ahead of background work, without starving that', () => {
  const { queue, takeAll } = setUp();
  for (const key of ['old', 'promoted']) queue.add(key, true);
  queue.add('promoted');
  for (let i = 0; i < 20; i++) queue.add(`new${i}`);
  const order = takeAll();
  expect([order[0], order.indexOf('old'), order.length]).toEqual(['promoted', 9, 22]);
});

it('keeps the earliest of several delays, and one timer', async () => {
  const { clock, queue, takeAll } = setUp();
  for (const delayMs of [300, 100, 200]) queue.addAfter('a', delayMs);
  await clock.advance(99);
  expect([takeAll(), clock.timers]).toEqual([[], 1]);
  await clock.advance(1);
  expect([takeAll(), clock.timers]).toEqual([['a'], 0]);
});

it('leaves no timer behind when closed', () => {
  const { clock, queue, takeAll } = setUp();
  queue.addAfter('a', 100);
  queue.close();
  queue.addAfter('b', 100);
  queue.add('c');
  expect([takeAll(), clock.timers]).toEqual([[], 0]);
});

it('runs every key after its last add, never twice at once, and within the workers', async () => {
  const add = fc.record({
    key: fc.constantFrom('a/1', 'a/2', 'a/3', 'b/1', 'b/2'),
    afterMs: fc.nat(20),
    background: fc.boolean(),
    workMs: fc.nat(40),
    parkMs: fc.nat(20),
    stalls: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(add, { maxLength: 25 }), async (adds) => {
      const clock = new VirtualClock();
      const owed = new Map();
      const busy = new Set();
      const faults = [];
      let unstalled = 0;
      const workers = new Workers({
        name: 'test',
        count: 2,
        clock,
        metrics: new Metrics(),
        signal: new AbortController().signal,
        laneOf: (key) => key[0],
        async work(key, stall) {
          const { workMs, parkMs, stalls } = owed.get(key) ?? {};
          if (busy.has(key) || !owed.delete(key) || unstalled >= 2) faults.push(key);
          busy.add(key);
          await Promise.resolve();
          if (stalls) stall();
          else unstalled++;
          await pause(clock, workMs);
          if (!stalls) unstalled--;
          return { parkedUntil: pause(clock, parkMs).then(() => busy.delete(key)) };
        },
      });
      workers.start();
      for (const one of adds) {
        await clock.advance(one.afterMs);
        owed.set(one.key, one);
        workers.queue.add(one.key, one.background);
      }
      for (let i = 0; i < 200 && !workers.queue.isIdle; i++) await clock.advance(50);
      expect({ faults, owed: [...owed.keys()], idle: workers.queue.isIdle }).toEqual({
        faults: [],
        owed: [],
        idle: true,
      });
    }),
    { seed: 1, numRuns: 200 },
  );
});
