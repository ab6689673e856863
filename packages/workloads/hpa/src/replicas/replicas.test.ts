import { describe, expect, it } from '@jest/globals';
import { Quantity } from '@kcm/core';
import fc from 'fast-check';
import { INT32_MAX, millisOf } from './amounts.js';
import { pod } from './pods.fixture.js';
import { forPodAverage, forShare, forUtilization, forValue } from './replicas.js';

const query = { resource: 'cpu', podLevelResources: true };
type Use = number | bigint | 'pending' | 'none';

/** One pod for each entry, asking for 100m and using that many thousandths. */
function scene(uses: Use[], more = {}) {
  const pods = uses.map((use, i) =>
    pod(`p${i}`, { phase: use === 'pending' ? 'Pending' : 'Running' }),
  );
  const readings = new Map(
    uses.flatMap((use, i) => (typeof use === 'string' ? [] : [[`p${i}`, { millis: BigInt(use) }]])),
  );
  const size = uses.length;
  const workload = {
    specReplicas: size,
    statusReplicas: size,
    pods,
    tolerance: { down: 0.1, up: 0.1 },
    ...more,
  };
  return { workload, readings };
}

describe('against a target of 50 for each pod', () => {
  it.each<[string, Use[], object, number, number]>([
    ['twice the load doubles', [100, 100], {}, 4, 4],
    ['the edge of the tolerance changes nothing', [55, 55], {}, 2, 2],
    ['just beyond it adds one', [56, 56], {}, 3, 3],
    ['each direction has its own tolerance', [52, 52], { tolerance: { down: 1, up: 0 } }, 3, 3],
    ['a starting pod counts as idle on the way up', [100, 100, 'pending'], {}, 4, 4],
    ['starting pods can cancel a rise', [60, 'pending', 'pending'], {}, 3, 3],
    ['a starting pod is left out on the way down', [20, 20, 'pending'], {}, 1, 1],
    ['an unmeasured pod counts as busy on the way down', [0, 0, 0, 'none'], {}, 2, 1],
    ['unmeasured pods never turn a fall into a rise', [40, 'none', 'none'], {}, 3, 3],
    [
      'surge pods do not turn a fall into a rise',
      [30, 30, 30, 30, 'none'],
      { specReplicas: 3 },
      3,
      3,
    ],
    [
      'pods yet to be made do not turn a rise into a fall',
      [200, 'pending'],
      { specReplicas: 9 },
      9,
      9,
    ],
  ])('%s', (_, uses, more, byUtilization, byAverage) => {
    const { workload, readings } = scene(uses, more);
    expect(forUtilization(workload, { readings }, 50, query).replicas).toBe(byUtilization);
    expect(forPodAverage(workload, { readings }, 50n).replicas).toBe(byAverage);
  });
});

it('reports what was measured, and not what was assumed', () => {
  const { workload, readings } = scene([101, 100, 'none']);
  expect(forUtilization(workload, { readings }, 50, query).current).toEqual({
    averageUtilization: 100,
    averageValue: '100m',
  });
});

it('refuses to guess without pods or readings', () => {
  const average =
    ({ workload, readings }: ReturnType<typeof scene>) =>
    () =>
      forPodAverage(workload, { readings }, 50n);
  expect(average(scene([]))).toThrow('no pods returned by selector');
  expect(average(scene(['none', 'pending']))).toThrow('did not receive metrics for targeted pods');
  expect(() => forValue(scene([], { specReplicas: 1 }).workload, 9n, 1n)).toThrow(
    'no pods returned',
  );
  const strange = { readings: new Map([['gone', { millis: 1n }]]) };
  expect(() => forUtilization(scene([1]).workload, strange, 50, query)).toThrow(
    'no metrics returned matched known pods',
  );
});

it('scales a single value by the ready pods, and wakes from zero', () => {
  expect(forValue(scene([0, 0, 'pending']).workload, 300n, 100n).replicas).toBe(6);
  expect(forValue(scene([]).workload, 105n, 100n).replicas).toBe(2);
  expect(forValue(scene([0]).workload, -5n, 100n).replicas).toBe(0);
});

it('never shrinks a workload with no ready pod while a single value is above its target', () => {
  const { workload } = scene(['pending', 'pending', 'pending']);
  const sizes = [50n, 200n, 900n].map((reading) => forValue(workload, reading, 100n).replicas);
  expect(sizes).toEqual([0, 3, 9]);
});

it('shares a value among the replicas that exist, and reports it whole when there are none', () => {
  expect(forShare(scene([0, 0], { statusReplicas: 3 }).workload, 301n, 100n)).toEqual({
    replicas: 3,
    current: { averageValue: '101m' },
  });
  expect(forShare(scene([]).workload, 250n, 100n)).toEqual({
    replicas: 3,
    current: { averageValue: '250m' },
  });
  expect(forShare(scene([]).workload, 0n, 100n)).toEqual({
    replicas: 0,
    current: { averageValue: '0' },
  });
});

it('goes up for a huge reading of any type, and reports numbers that the API can hold', () => {
  const huge = fc.tuple(
    fc.integer({ min: 1, max: 999 }),
    fc.oneof(fc.integer({ min: 7, max: 20 }), fc.integer({ min: 7, max: 900 })),
  );
  const others = fc.array(fc.constantFrom<Use>(0, 50, 'none', 'pending'), { maxLength: 4 });
  const property = fc.property(huge, others, ([digits, exponent], rest) => {
    const reading = millisOf(`${digits}e${exponent}`);
    const { workload, readings } = scene([reading, reading, ...rest]);
    for (const { replicas, current } of [
      forUtilization(workload, { readings }, 50, query),
      forPodAverage(workload, { readings }, 50n),
      forValue(workload, reading, 50n),
      forShare(workload, reading, 50n),
      forShare({ ...workload, statusReplicas: 0 }, reading, 50n),
    ]) {
      expect(replicas).toBeGreaterThan(1000);
      expect(replicas).toBeLessThanOrEqual(INT32_MAX);
      expect(current.averageUtilization ?? 1).toBeGreaterThan(0);
      expect(current.averageUtilization ?? 1).toBeLessThanOrEqual(INT32_MAX);
      const { millis } = Quantity.parse((current.value ?? current.averageValue)!);
      expect(millis > 0n && millis < 2n ** 63n).toBe(true);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
