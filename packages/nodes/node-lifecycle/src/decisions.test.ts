import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { healthOf } from './cluster-health.js';
import { nodeLifecycleController } from './controller.js';
import { Heartbeats } from './heartbeats.js';
import { taintChanges } from './taints.js';
import { evictionRateOf, stateOf, zoneOf } from './zones.js';

const settings = nodeLifecycleController.values;
const PREFIX = 'node.kubernetes.io/';

function node({ ready = 'True', taints = [], labels, conditions = [], unschedulable } = {}) {
  const parsed = taints.map((text) => text.split(':'));
  return {
    metadata: { name: 'n', uid: 'n', labels },
    spec: { unschedulable, taints: parsed.map(([key, effect]) => ({ key: PREFIX + key, effect })) },
    status: { conditions: [...(ready ? [{ type: 'Ready', status: ready }] : []), ...conditions] },
  };
}

describe('a heartbeat', () => {
  it('is missed only after a whole grace period of listening, and a live read that began later', () => {
    const action = fc.constantFrom('wait', 'wait', 'wait', 'read', 'read', 'renew', 'restart');
    const steps = fc.array(fc.tuple(action, fc.nat(30_000), fc.nat(20_000)), { size: 'medium' });
    let deaths = 0;
    const property = fc.property(steps, (all) => {
      const heartbeats = new Heartbeats(settings);
      let [now, since, readAt, renewals] = [0, 0, -Infinity, 0];
      heartbeats.observe(node(), '0', now);
      for (const [what, waitMs, readMs] of all) {
        now += waitMs;
        // The node's own clock runs backwards.
        if (what === 'renew') renewals--;
        if (what === 'restart') heartbeats.restartGrace(now);
        if (what === 'renew' || what === 'restart') since = now;
        if (what === 'read') heartbeats.noteLiveRead((readAt = now - Math.min(waitMs, readMs)));
        heartbeats.observe(node(), `${renewals}`, now);
        const isDead = readAt > since + 50_000 && readAt >= now - 15_000;
        expect(heartbeats.livenessOf(node(), now) === 'dead').toBe(isDead);
        deaths += Number(isDead);
      }
    });
    fc.assert(property, { seed: 1 });
    expect(deaths).toBeGreaterThan(20);
  });

  it.each([
    ['a Lease that is deleted', 'True', undefined, 'overdue'],
    ['our own Unknown', 'Unknown', 'first', 'overdue'],
    ['a new readiness', 'False', 'first', 'heard'],
  ])('is judged on %s', (_name, ready, renewTime, expected) => {
    const heartbeats = new Heartbeats(settings);
    heartbeats.observe(node(), 'first', 0);
    heartbeats.observe(node({ ready }), renewTime, 60_000);
    expect(heartbeats.livenessOf(node(), 60_000)).toBe(expected);
  });
});

describe('a zone', () => {
  it.each([
    [3, 2, 'Normal', 0.1],
    [4, 3, 'PartialDisruption', 0],
    [20, 10, 'Normal', 0.1],
    [20, 11, 'PartialDisruption', 0],
    [50, 49, 'PartialDisruption', 0],
    [51, 49, 'PartialDisruption', 0.01],
    [1, 1, 'FullDisruption', 0.1],
    [0, 0, 'Normal', 0.1],
  ])(
    'of %d nodes with %d unready is in state %s, with the rate %d',
    (size, unready, state, rate) => {
      const zone = { size, unready };
      expect([stateOf(zone, settings), evictionRateOf(zone, settings)]).toEqual([state, rate]);
    },
  );

  it.each([
    [{}, ''],
    [{ 'topology.kubernetes.io/region': 'r', 'topology.kubernetes.io/zone': 'z' }, 'r:\0:z'],
    [
      { 'failure-domain.beta.kubernetes.io/zone': 'old', 'topology.kubernetes.io/zone': 'z' },
      ':\0:old',
    ],
  ])('is named by %j', (labels, key) => {
    expect(zoneOf(node({ labels }))).toBe(key);
  });

  it('counts a dead node before it is marked, and an excluded one never', () => {
    const labels = { [`${PREFIX}exclude-disruption`]: '' };
    const nodes = [node(), node({ labels }), node({ labels, ready: 'False' })];
    const health = healthOf(nodes, (one) => (one === nodes[0] ? 'dead' : 'heard'));
    expect(health).toEqual({
      cluster: 'dead',
      zones: new Map([['', { size: 1, unready: 1, waiting: ['n'] }]]),
    });
  });
});

const is = (type, status = 'True') => ({ type, status });

it.each([
  [{ unschedulable: true }, 'keep', '+unschedulable:NoSchedule'],
  [
    { conditions: [is('PIDPressure'), is('DiskPressure', 'Unknown')] },
    'keep',
    '+pid-pressure:NoSchedule',
  ],
  [{ ready: 'False' }, 'keep', '+not-ready:NoSchedule'],
  [{ ready: 'Unknown' }, 'add', '+unreachable:NoSchedule +unreachable:NoExecute'],
  [
    { ready: 'Unknown', taints: ['unreachable:NoSchedule', 'not-ready:NoExecute'] },
    'keep',
    '+unreachable:NoExecute -not-ready:NoExecute',
  ],
  [
    { ready: 'False', taints: ['not-ready:NoSchedule', 'not-ready:NoExecute'] },
    'remove',
    '-not-ready:NoExecute',
  ],
  [
    { taints: ['unreachable:NoSchedule', 'unreachable:NoExecute'] },
    'add',
    '-unreachable:NoSchedule -unreachable:NoExecute',
  ],
  [{ ready: null, taints: ['not-ready:NoExecute'] }, 'keep', ''],
  [
    {
      taints: ['out-of-service:NoExecute', 'disk-pressure:NoExecute', 'not-ready:PreferNoSchedule'],
    },
    'remove',
    '',
  ],
])('a node with %j, told to %s its NoExecute taint, gets %j', (facts, noExecute, expected) => {
  const { add, remove } = taintChanges(node(facts), noExecute);
  const spell =
    (sign) =>
    ({ key, effect }) =>
      `${sign}${key.replace(PREFIX, '')}:${effect}`;
  expect([...add.map(spell('+')), ...remove.map(spell('-'))].join(' ')).toBe(expected);
});
