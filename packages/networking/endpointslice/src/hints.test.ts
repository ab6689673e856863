import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import {
  endpointsOf,
  node,
  plan,
  pod,
  pods,
  service,
  settled,
  writesOf,
} from './objects.fixture.js';

const MODE = 'service.kubernetes.io/topology-mode';
const OLD_MODE = 'service.kubernetes.io/topology-aware-hints';
const auto = service({}, { annotations: { [MODE]: 'Auto' } });
const ZONES = ['a', 'b', 'c', 'd', 'e'];

const spread = (counts) => counts.flatMap((count, i) => pods(count, { node: ZONES[i] }, i * 100));
const served = (slices) =>
  endpointsOf(slices).flatMap(({ hints }) => hints?.forZones[0].name ?? []);
const tally = (slices) => ZONES.map((zone) => served(slices).filter((one) => one === zone).length);
const nodesWith = (cpus) => cpus.map((cpu, i) => node(ZONES[i], { cpu: String(cpu) }));

describe('trafficDistribution', () => {
  const forZones = [{ name: 'a' }];

  it.each([
    ['PreferClose', true, { forZones }],
    ['PreferSameZone', true, { forZones }],
    ['PreferSameNode', true, { forZones, forNodes: [{ name: 'a' }] }],
    ['PreferClose', false, { forZones }],
    ['PreferSameZone', false, undefined],
    ['PreferSameNode', false, undefined],
    ['SomethingNewer', true, undefined],
  ])('%s with the gate %s gives ready endpoints %j', (trafficDistribution, gate, hints) => {
    const slices = settled({
      service: service({ trafficDistribution }),
      pods: [pod(1), pod(2, { ready: false })],
      preferSameTrafficDistribution: gate,
    });
    expect(endpointsOf(slices).map((endpoint) => endpoint.hints)).toEqual([hints, undefined]);
  });

  it.each([
    [{ [MODE]: 'Auto' }, true],
    [{ [MODE]: 'auto' }, true],
    [{ [OLD_MODE]: 'auto' }, true],
    [{ [MODE]: 'AUTO' }, false],
    [{ [MODE]: 'Auto', [OLD_MODE]: 'Disabled' }, false],
  ])('gives way to the annotations %j: %s', (annotations, isAuto) => {
    const both = service({ trafficDistribution: 'PreferClose' }, { annotations });
    const slices = settled({ service: both, pods: spread([3]) });
    expect(tally(slices)).toEqual(isAuto ? [1, 1, 1, 0, 0] : [3, 0, 0, 0, 0]);
  });
});

describe('topology-mode Auto', () => {
  const zoneless = { labels: { 'topology.kubernetes.io/zone': '' } };
  const two = nodesWith([4, 4]);

  it.each([
    ['one zone', [node('a')], [4], /^Insufficient Node information/],
    ['a node without a zone', [...two, node('c', zoneless)], [2, 2], /^Insufficient Node/],
    ['a node without CPU', nodesWith([4, 4, 0]), [2, 2], /^Insufficient Node/],
    ['too few endpoints', two, [1], /^Insufficient number of endpoints \(1 endpoints, 2 zones\)$/],
    ['an overloaded zone', two, [2, 1], /overload threshold \(3 endpoints, 2 zones\)$/],
    [
      'an endpoint without a zone',
      [...two, node('c', { ...zoneless, ready: false })],
      [2, 1, 1],
      /^One or more endpoints do not have a zone/,
    ],
  ])('removes all hints for %s', (_name, nodes, counts, refusal) => {
    const slices = settled({ service: auto, nodes: two, pods: spread([2, 2]) });
    const situation = { service: auto, nodes, slices, pods: spread(counts) };
    expect(plan(situation).families[0].refusal).toMatch(refusal);
    expect(served(settled(situation))).toEqual([]);
  });

  it.each([
    { ready: false },
    { labels: { 'node-role.kubernetes.io/control-plane': '' } },
    { labels: { 'node-role.kubernetes.io/master': '' } },
  ])('does not count a node with %j', (options) => {
    const nodes = [...two, node('c', options)];
    expect(served(settled({ service: auto, nodes, pods: spread([2]) })).sort()).toEqual(['a', 'b']);
  });

  it('weighs zones by CPU', () => {
    const situation = { service: auto, nodes: nodesWith([3, '1000m']), pods: spread([4, 4]) };
    expect(tally(settled(situation))).toEqual([6, 2, 0, 0, 0]);
  });

  it('leaves tolerable hints alone until an endpoint changes', () => {
    const all = spread([11, 9]);
    const slices = settled({ service: service({ trafficDistribution: 'PreferClose' }), pods: all });
    const situation = { service: auto, nodes: two, slices };
    expect(writesOf({ ...situation, pods: all })).toEqual([]);
    expect(tally(settled({ ...situation, pods: spread([11, 7]) }))).toEqual([9, 9, 0, 0, 0]);
  });

  it('keeps the endpoints that it has lent when a pod is added', () => {
    const situation = { service: auto, nodes: two, maxEndpointsPerSlice: 2 };
    const slices = settled({ ...situation, pods: spread([10]) });
    expect(writesOf({ ...situation, slices, pods: spread([12]).toReversed() })).toHaveLength(1);
  });

  it('rewrites one slice for any one pod while every zone has its minimum', () => {
    const all = spread([60]);
    const situation = { service: auto, maxEndpointsPerSlice: 5 };
    const slices = settled({ ...situation, pods: all });
    for (const gone of all) {
      const rest = all.filter((one) => one !== gone);
      expect(writesOf({ ...situation, slices, pods: rest })).toHaveLength(1);
    }
  });

  it('overloads no zone by more than a fifth, and settles in one pass', () => {
    const zone = fc.record({
      cpu: fc.integer({ min: 1, max: 9 }),
      was: fc.nat(12),
      is: fc.nat(12),
    });
    let hinted = 0;
    const property = fc.property(fc.array(zone, { minLength: 2, maxLength: 5 }), (zones) => {
      const nodes = nodesWith(zones.map(({ cpu }) => cpu));
      const base = { service: auto, nodes, maxEndpointsPerSlice: zones[0].cpu ** 2 };
      const before = settled({ ...base, pods: spread(zones.map(({ was }) => was)) });
      const now = { ...base, pods: spread(zones.map(({ is }) => is)) };
      const slices = settled({ ...now, slices: before });
      expect(writesOf({ ...now, slices })).toEqual([]);
      if (served(slices).length === 0) return;
      hinted++;
      expect(served(slices)).toHaveLength(now.pods.length);
      const totalCpu = zones.reduce((sum, { cpu }) => sum + cpu, 0);
      zones.forEach(({ cpu }, i) => {
        expect(((cpu / totalCpu) * now.pods.length) / tally(slices)[i]).toBeLessThan(1.2001);
      });
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
    expect(hinted).toBeGreaterThan(100);
  });
});
