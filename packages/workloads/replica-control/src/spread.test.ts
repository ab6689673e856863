import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { NOW, pod } from './objects.fixture.js';
import { inBalancedOrder } from './scale-down-order.js';
import { spreadsOf } from './spread.js';

const ZONE = 'topology.kubernetes.io/zone';
const labels = { app: 'web', revision: 'old' };
const constraint = (topologyKey, more = {}) => ({
  topologyKey,
  whenUnsatisfiable: 'DoNotSchedule',
  labelSelector: { matchLabels: { app: 'web' } },
  ...more,
});

/** The node `a1` is in zone `a` and rack `1`, and `bare` has no labels. */
const labelsOf = (host) => (host === 'bare' ? {} : { [ZONE]: host[0], rack: host[1], host });
const zoneOf = ({ spec }) => spec.nodeName[0];
let serial = 0;
const on = (nodeName, { metadata, ...more } = {}) =>
  pod(String(serial++).padStart(7, '0'), {
    readyFor: 5,
    spec: { nodeName },
    metadata: { labels, ...metadata },
    ...more,
  });
const newOn = (nodeName) => on(nodeName, { metadata: { labels: { app: 'web', revision: 'new' } } });
const costing = (cost) => ({
  metadata: { annotations: { 'controller.kubernetes.io/pod-deletion-cost': cost } },
});

function doomed(replicas, count, { constraints, siblings = [], others = [] } = {}) {
  const family = [...replicas, ...siblings];
  const podsWhere = (test) => [...family, ...others].filter((one) => test(one.metadata.labels));
  const spreads = spreadsOf(
    { metadata: { labels }, spec: { topologySpreadConstraints: constraints } },
    { replicas, family, podsWhere, labelsOf },
  );
  return inBalancedOrder(replicas, { family, now: NOW, honoursDeletionCost: true }, spreads, count);
}

const soft = { whenUnsatisfiable: 'ScheduleAnyway' };
it.each([
  ['by zone without a constraint', ['b1', 'b1', 'a1', 'a2', 'a3'], {}, 'a1'],
  ['from the most crowded node of that zone', ['a1', 'a2', 'a2', 'b1'], {}, 'a2'],
  ['counting anew after each', ['a1', 'a2', 'a3', 'b1', 'b2'], {}, 'a1 a2 b1 a3'],
  ['a pod in no domain first', ['a1', 'a1', 'bare'], {}, 'bare'],
  ['an unready pod first', ['a1', 'a2', on('b1', { readyFor: undefined })], {}, 'b1'],
  ['a cheaper pod first, and counts it', ['b1', 'a1', 'a2', on('b2', costing('-1'))], {}, 'b2 a1'],
  ['no dearer pod', [on('a1', costing('1')), on('a2', costing('1')), 'b1'], {}, 'b1'],
  ['counting new pods', ['a1', 'b1'], { siblings: [newOn('b2')] }, 'b1'],
  ["by a constraint's key", ['a1', 'a3', 'a2', 'b2'], { constraints: [constraint('rack')] }, 'a2'],
  [
    'counting whatever the constraint selects',
    ['a1', 'b1'],
    { constraints: [constraint(ZONE)], others: [on('b2')] },
    'b1',
  ],
  [
    'counting only what matchLabelKeys leaves',
    ['b1', 'a1', 'a2'],
    {
      constraints: [constraint(ZONE, { matchLabelKeys: ['revision', 'absent'] })],
      siblings: [newOn('b2'), newOn('b3')],
    },
    'a1',
  ],
  [
    'counting its own pods if the constraint selects none',
    ['b1', 'a1', 'a2'],
    { constraints: [constraint(ZONE, { labelSelector: undefined })] },
    'a1',
  ],
  [
    'by the wider domain first',
    ['b1', 'b1', 'a1', 'a2', 'a3'],
    { constraints: [constraint('host'), constraint(ZONE)] },
    'a1',
  ],
  [
    'by a hard constraint first',
    ['a1', 'a2', 'a3', 'b1', 'b1'],
    { constraints: [constraint(ZONE, soft), constraint('host')] },
    'b1',
  ],
])('removes %s', (_rule, pods, surroundings, expected) => {
  const replicas = pods.map((one) => (typeof one === 'string' ? on(one) : one));
  const gone = doomed(replicas, expected.split(' ').length, surroundings);
  expect(gone.map(({ spec }) => spec.nodeName).join(' ')).toBe(expected);
});

const ZONES = ['a', 'b', 'c'];
const countsOf = (pods) => ZONES.map((zone) => pods.filter((one) => zoneOf(one) === zone).length);
const skewOf = (pods) => Math.max(...countsOf(pods)) - Math.min(...countsOf(pods));
const without = (pods, gone) => pods.filter((one) => !gone.includes(one));
/** Pods that are even across the zones, of any age and on any of a zone's nodes. */
const evenPods = fc
  .array(fc.tuple(fc.nat(2), fc.nat(9999)), { minLength: 2, maxLength: 30, size: 'max' })
  .map((all) => all.map(([node, readyFor], i) => on(`${ZONES[i % 3]}${node}`, { readyFor })));

it('keeps a spread at every step of scaling down', () => {
  const property = fc.property(evenPods, fc.boolean(), (pods, isConstrained) => {
    const constraints = isConstrained ? [constraint('host'), constraint(ZONE)] : undefined;
    const order = doomed(pods, pods.length, { constraints });
    expect(new Set(order).size).toBe(pods.length);
    for (let gone = 1; gone < pods.length; gone++)
      expect(skewOf(order.slice(gone))).toBeLessThan(2);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it('keeps a spread through a rollout, in which only the surge adds to the skew', () => {
  const property = fc.property(evenPods, fc.nat(3), fc.nat(), (pods, surge, choice) => {
    let [old, made] = [pods, []];
    while (old.length > 0) {
      const count = Math.min(old.length, Math.max(1, old.length + made.length - pods.length));
      if (surge === 0 || made.length > 0) {
        old = without(old, doomed(old, count, { constraints: [constraint(ZONE)], siblings: made }));
      }
      // The scheduler takes any of the emptiest zones.
      while (made.length < pods.length && old.length + made.length < pods.length + surge) {
        const counts = countsOf([...old, ...made]);
        const emptiest = ZONES.filter((_, i) => counts[i] === Math.min(...counts));
        made = [...made, newOn(`${emptiest[(choice >> made.length) % emptiest.length]}0`)];
      }
      expect(skewOf([...old, ...made])).toBeLessThanOrEqual(1 + surge);
    }
    expect(made).toHaveLength(pods.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
