import { expect, it } from '@jest/globals';
import { systemClock } from './clock.js';
import { pause } from './signals.js';
import { forEachSliced } from './time-slice.js';
import { microTimestamp, timestamp } from './timestamp.js';

it('does not fire a delay beyond 2^31 ms at once', async () => {
  let fired = false;
  const cancel = systemClock.after(2 ** 31 + 5, () => (fired = true));
  await pause(systemClock, 20);
  cancel();
  expect(fired).toBe(false);
});

it('lets a timer run in the middle of sliced work', async () => {
  let fired = false;
  function* untilFired() {
    for (const endsAt = performance.now() + 30_000; !fired && performance.now() < endsAt;) yield;
  }
  systemClock.after(1, () => (fired = true));
  await forEachSliced(untilFired(), () => undefined);
  expect(fired).toBe(true);
});

it('writes times as the apiserver wants them', () => {
  expect([timestamp(1999), microTimestamp(1999)]).toEqual([
    '1970-01-01T00:00:01Z',
    '1970-01-01T00:00:01.999000Z',
  ]);
});
