import { expect, it } from '@jest/globals';
import { NOW, pod, secondsAgo } from './pods.fixture.js';
import { groupPods } from './pods.js';

const warmUp = { now: NOW, cpuInitializationPeriodMs: 300_000, initialReadinessDelayMs: 30_000 };
const readings = new Map([['a', { millis: 1n, since: NOW - 30_000 }]]);

function standing(...args: Parameters<typeof groupPods>) {
  const { counted, starting, unmeasured } = groupPods(...args);
  if (counted.has('a')) return 'counted';
  return starting.length > 0 ? 'starting' : unmeasured.length > 0 ? 'unmeasured' : 'ignored';
}

it.each([
  ['ready', {}, 'counted', 'counted'],
  ['terminating', { metadata: { deletionTimestamp: secondsAgo(1) } }, 'ignored', 'ignored'],
  ['failed', { phase: 'Failed' }, 'ignored', 'ignored'],
  ['pending', { phase: 'Pending' }, 'starting', 'starting'],
  ['without a Ready condition', { ready: '' }, 'starting', 'counted'],
  ['young and unready', { started: 299, changed: 100, ready: 'False' }, 'starting', 'counted'],
  ['young and measured before it was ready', { started: 100, changed: 29 }, 'starting', 'counted'],
  ['young and measured while ready', { started: 100, changed: 30 }, 'counted', 'counted'],
  ['old and never ready', { started: 300, changed: 271, ready: 'False' }, 'starting', 'counted'],
  ['old and no longer ready', { started: 300, changed: 270, ready: 'False' }, 'counted', 'counted'],
])(
  'a pod that is %s has its own standing for CPU and for other metrics',
  (_, state, cpu, other) => {
    expect(standing([pod('a', state)], readings, warmUp)).toBe(cpu);
    expect(standing([pod('a', state)], readings)).toBe(other);
  },
);

it('a running pod without a reading is unmeasured, even if unready', () => {
  expect(standing([pod('a', { ready: 'False', started: 5 })], new Map(), warmUp)).toBe(
    'unmeasured',
  );
});
