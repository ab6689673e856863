import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { memorySpans, restrain } from './behavior.js';
import { startHistory, withChange, withRecommendation } from './history.js';

const pods = (value: number, periodSeconds = 60) => ({ type: 'Pods', value, periodSeconds });
const percent = (value: number, periodSeconds = 60) => ({ type: 'Percent', value, periodSeconds });
const both = (rules: object) => ({ scaleUp: rules, scaleDown: rules });
/** Pairs of an age in seconds and a number. */
const dated = (entries: number[][] = []) =>
  entries.map(([age, replicas]) => ({ at: -1000 * age!, replicas }));

function outcome(current: number, recommended: number, { past = [], changes = [], ...spec } = {}) {
  const { replicas, stabilization, limit } = restrain({
    spec: { minReplicas: 2, maxReplicas: 50, ...spec },
    current,
    recommended,
    history: { recommendations: dated(past), changes: dated(changes) },
    now: 0,
    downscaleStabilizationMs: 300_000,
  });
  return [replicas, stabilization.reason, limit.holds && limit.reason];
}

const READY = 'ReadyForNewScale';
const free = { policies: [pods(100)] };

it.each([
  ['at most doubles', 10, 40, {}, [20, READY, 'ScaleUpLimit']],
  ['may always reach four', 1, 40, { minReplicas: 1 }, [4, READY, 'ScaleUpLimit']],
  ['stops at the maximum', 30, 99, {}, [50, READY, 'TooManyReplicas']],
  ['stops at the minimum', 30, 0, {}, [2, READY, 'TooFewReplicas']],
  ['goes to zero if it may', 30, 0, { minReplicas: 0 }, [0, READY, false]],
  ['keeps a recent peak', 10, 3, { past: [[299, 8]] }, [8, 'ScaleDownStabilized', false]],
  [
    'still climbs to a recent peak',
    10,
    3,
    { past: [[10, 15]] },
    [15, 'ScaleDownStabilized', false],
  ],
  ['forgets an old peak', 10, 3, { past: [[300, 8]] }, [3, READY, false]],
])('without a behavior it %s', (_, current, recommended, more, expected) => {
  expect(outcome(current, recommended, more)).toEqual(expected);
});

it.each([
  ['takes the boldest policy', { policies: [pods(2), percent(55)] }, {}, 16, 4],
  [
    'takes the most careful for Min',
    { policies: [pods(2), percent(55)], selectPolicy: 'Min' },
    {},
    12,
    8,
  ],
  ['does nothing for Disabled', { policies: [pods(2)], selectPolicy: 'Disabled' }, {}, 10, 10],
  ['counts from the start of the period', { policies: [pods(4)] }, { changes: [[59, 3]] }, 11, 3],
  ['forgets changes before the period', { policies: [pods(4)] }, { changes: [[60, 3]] }, 14, 6],
  [
    'never turns round when a period is overspent',
    { policies: [pods(1)] },
    { changes: [[5, -3]] },
    14,
    10,
  ],
])('from 10 replicas a behavior %s', (_, rules, more, up, down) => {
  const spec = { behavior: both(rules), ...more };
  expect(outcome(10, 40, spec)).toEqual([up, READY, 'ScaleUpLimit']);
  expect(outcome(10, 0, spec)).toEqual([down, READY, 'ScaleDownLimit']);
});

it('gives each direction its own window, and scaling down the flag by default', () => {
  const behavior = { scaleUp: { ...free, stabilizationWindowSeconds: 60 }, scaleDown: free };
  const past = [
    [100, 30],
    [70, 3],
    [50, 12],
  ];
  expect(outcome(10, 20, { behavior, past })).toEqual([12, 'ScaleUpStabilized', false]);
  expect(outcome(10, 3, { behavior, past })).toEqual([10, 'ScaleDownStabilized', false]);
  const brief = { ...behavior, scaleDown: { ...free, stabilizationWindowSeconds: 0 } };
  expect(outcome(10, 3, { behavior: brief, past })).toEqual([3, READY, false]);
});

it('decides from its pruned history as it would from a complete one, and within bounds', () => {
  const rules = fc.record({
    stabilizationWindowSeconds: fc.constantFrom(0, 30, 300),
    selectPolicy: fc.constantFrom('Max', 'Min'),
    policies: fc.array(
      fc.constantFrom(pods(1, 15), pods(3, 120), percent(50, 60), percent(200, 15)),
      { minLength: 1 },
    ),
  });
  const behaviors = fc.option(fc.record({ scaleUp: rules, scaleDown: rules }), { nil: undefined });
  const loads = fc.array(fc.nat(40), { minLength: 30, maxLength: 60 });
  const property = fc.property(behaviors, loads, (behavior, recommendations) => {
    const spec = { minReplicas: 2, maxReplicas: 30, behavior };
    const spans = memorySpans(spec, 60_000);
    let current = 5;
    let pruned = startHistory({ at: 0, replicas: current });
    const complete = { ...pruned, recommendations: [], changes: [] };
    recommendations.forEach((recommended, i) => {
      const at = i * 15_000;
      const situation = { spec, current, recommended, now: at, downscaleStabilizationMs: 60_000 };
      const { replicas } = restrain({ ...situation, history: pruned });
      expect(replicas).toBe(restrain({ ...situation, history: complete }).replicas);
      expect(replicas >= 2 && replicas <= 30).toBe(true);
      const [advice, change] = [recommended, replicas - current].map((replicas) => ({
        at,
        replicas,
      }));
      pruned = withChange(
        withRecommendation(pruned, advice, spans.recommendationsMs),
        change,
        spans.changesMs,
      );
      complete.recommendations.push(advice);
      complete.changes.push(change);
      current = replicas;
    });
    expect(pruned.recommendations.length + pruned.changes.length).toBeLessThanOrEqual(28);
  });
  fc.assert(property, { seed: 1 });
});

it('takes more policies than a call can take arguments', () => {
  const behavior = both({ policies: [...Array(150_000).fill(pods(1)), pods(3, 90)] });
  expect(outcome(10, 40, { behavior })[0]).toBe(13);
  expect(memorySpans({ behavior }, 0).changesMs).toBe(90_000);
});
