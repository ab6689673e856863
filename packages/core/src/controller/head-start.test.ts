import { setImmediate } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { VirtualClock } from '../time/virtual-clock.js';
import { HeadStart } from './head-start.js';

function waiting(reconcile) {
  const clock = new VirtualClock();
  const headStart = new HeadStart(clock);
  if (reconcile) headStart.giveTo(reconcile);
  let isOver = false;
  void headStart.wait().then(() => (isOver = true));
  return { clock, isOver: () => setImmediate().then(() => isOver) };
}

it('does not wait when no eager reconcile runs', async () => {
  expect(await waiting().isOver()).toBe(true);
});

it('waits for an eager reconcile to end', async () => {
  let end;
  const { isOver } = waiting(new Promise((resolve) => (end = resolve)));
  expect(await isOver()).toBe(false);
  end();
  expect(await isOver()).toBe(true);
});

it('gives up on one that hangs', async () => {
  const { clock, isOver } = waiting(new Promise(() => undefined));
  await clock.advance(5);
  expect(await isOver()).toBe(true);
});
