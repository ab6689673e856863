import { expect, it } from '@jest/globals';
import { VirtualClock } from '../time/virtual-clock.js';
import { DiscoveryCache } from './discovery-cache.js';
import { RateLimiter } from './rate-limiter.js';

function setUp() {
  const clock = new VirtualClock();
  const limiter = new RateLimiter({ qps: 10, burst: 2 }, clock);
  const passed = [];
  const ask = (name, ...options) =>
    Promise.resolve(limiter.take(...options)).then(() => passed.push([name, clock.monotonic()]));
  return { clock, passed, ask };
}

it('lets a burst through, and then one request at each interval', async () => {
  const { clock, passed, ask } = setUp();
  for (const name of 'abcd') void ask(name);
  await clock.advance(1000);
  expect(passed).toEqual([
    ['a', 0],
    ['b', 0],
    ['c', 100],
    ['d', 200],
  ]);
});

it('serves background requests last', async () => {
  const { clock, passed, ask } = setUp();
  for (const name of 'abcd') void ask(name, undefined, name === 'c');
  await clock.advance(1000);
  expect(passed.map(([name]) => name).join('')).toBe('abdc');
});

it('gives background requests one turn in 500 while others wait', async () => {
  const { clock, passed, ask } = setUp();
  for (const name of ['a', 'b']) void ask(name);
  for (let i = 0; i < 1000; i++)
    for (const name of ['urgent', 'event']) void ask(name, undefined, name === 'event');
  await clock.advance(100_000);
  expect(passed.filter(([name]) => name === 'event')).toHaveLength(2);
});

it('gives the turn of a request that was aborted to the next', async () => {
  const { clock, passed, ask } = setUp();
  const stop = new AbortController();
  await Promise.all([ask('a'), ask('b')]);
  const aborted = ask('c', stop.signal);
  void ask('d');
  stop.abort(new Error('stopped'));
  await expect(aborted).rejects.toThrow('stopped');
  await clock.advance(1000);
  expect(passed.at(-1)).toEqual(['d', 100]);
});

it('shares discovery, but gives none that began before a call that wants it fresh', async () => {
  let readings = 0;
  const cache = new DiscoveryCache(() => Promise.resolve(++readings), new VirtualClock());
  expect(await Promise.all([cache.get(0), cache.get(0)])).toEqual([1, 1]);
  expect([await cache.get(1000), await cache.get(0)]).toEqual([1, 2]);
});
