import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import {
  after,
  endpointsOf,
  plan,
  pod,
  pods,
  service,
  settled,
  writesOf,
} from './objects.fixture.js';

const sizes = (slices) => slices.map(({ endpoints }) => endpoints.length);
const verbs = (situation) => writesOf(situation).map(({ verb }) => verb);
const names = (slices) => endpointsOf(slices).map(({ targetRef }) => targetRef.name);

describe('with slices of 3, 3 and 1 endpoints and a limit of 3', () => {
  const base = { maxEndpointsPerSlice: 3 };
  const seven = pods(7);
  const slices = settled({ ...base, pods: seven });

  it.each([
    ['one more pod joins the slice with room', pods(8), ['update'], [3, 3, 2]],
    ['three more get one new slice', pods(10), ['create'], [3, 3, 1, 3]],
    ['five more need two writes', pods(12), ['update', 'create'], [3, 3, 3, 3]],
    ['a pod that leaves moves no other', seven.slice(1), ['update'], [2, 3, 1]],
    ['a new pod takes the place of one that left', pods(7, {}, 1), ['update'], [3, 3, 1]],
    ['an emptied slice is deleted', pods(6), ['delete'], [3, 3]],
    [
      'an emptied slice is used for other ports',
      [...pods(6), pod(9, { port: 1 })],
      ['update'],
      [3, 3, 1],
    ],
    ['new ports are set in place', pods(7, { port: 1 }), ['update', 'update', 'update'], [3, 3, 1]],
    ['one slice stays as the placeholder', [], ['update', 'delete', 'delete'], [0]],
  ])('%s', (_name, now, expected, expectedSizes) => {
    expect(verbs({ ...base, slices, pods: now })).toEqual(expected);
    expect(sizes(settled({ ...base, slices, pods: now }))).toEqual(expectedSizes);
  });

  it('gives a pod to the fullest slice that has room', () => {
    const uneven = settled({ ...base, slices, pods: seven.slice(1) }).toReversed();
    const now = [...seven.slice(1), pod(9)];
    expect(sizes(settled({ ...base, slices: uneven, pods: now }))).toEqual([1, 3, 3]);
  });

  it('leaves an empty slice that has the right ports, as Go does', () => {
    const empty = { ...slices[0], metadata: { ...slices[0].metadata, name: 'x' }, endpoints: null };
    expect(verbs({ ...base, slices: [...slices, empty], pods: seven })).toEqual([]);
  });

  it('keeps fields that it does not know', () => {
    const marked = slices.map((slice) => ({
      ...slice,
      future: 1,
      endpoints: slice.endpoints.map((endpoint) => ({ ...endpoint, future: 2 })),
    }));
    const [{ slice }] = writesOf({ ...base, slices: marked, pods: seven.slice(1) });
    expect(slice).toMatchObject({ future: 1, endpoints: [{ future: 2 }, { future: 2 }] });
  });
});

describe('through any series of changes', () => {
  const podShape = fc.record({
    id: fc.nat(24),
    ready: fc.constantFrom(true, true, true, false),
    port: fc.constantFrom(1, 1, 2, 3),
    node: fc.constantFrom('a', 'b', 'c'),
  });
  const situation = fc.record({
    maxEndpointsPerSlice: fc.integer({ min: 1, max: 6 }),
    pods: fc
      .uniqueArray(podShape, { selector: ({ id }) => id, maxLength: 25, size: 'max' })
      .map((shapes) => shapes.map((shape) => pod(shape.id, shape))),
    service: fc
      .tuple(
        fc.constantFrom(['IPv4'], ['IPv6'], ['IPv4', 'IPv6']),
        fc.constantFrom(undefined, 'PreferSameNode'),
        fc.constantFrom('old', 'old', 'old', 'new'),
        fc.constantFrom('Auto', 'Disabled'),
      )
      .map(([ipFamilies, trafficDistribution, uid, mode]) =>
        service(
          { ipFamilies, trafficDistribution },
          { uid, annotations: { 'service.kubernetes.io/topology-mode': mode } },
        ),
      ),
  });
  /** Each step's writes land in a random order, and some fail. */
  const history = fc.array(fc.tuple(situation, fc.infiniteStream(fc.nat(9))), { maxLength: 5 });

  function replay(steps, onWrite = () => {}) {
    let slices = [];
    for (const [now, dice] of steps) {
      const before = slices;
      const { first, last } = plan({ ...now, slices });
      for (const writes of [first, last]) {
        const rolls = writes.map((write) => ({ write, roll: dice.next().value }));
        const landed = rolls.filter(({ roll }) => roll > 0).sort((a, b) => a.roll - b.roll);
        for (const { write } of landed) onWrite(now, before, (slices = after(slices, write)));
        if (landed.length < writes.length) break;
      }
    }
    return slices;
  }

  const check = (property) => void fc.assert(property, { seed: 3, numRuns: 200 });

  it('lists every endpoint once, under its ports and the limit, and then writes nothing', () => {
    check(
      fc.property(history, situation, (steps, now) => {
        const slices = settled({ ...now, slices: replay(steps) });
        const listed = slices.flatMap(({ addressType, ports, endpoints }) =>
          endpoints.map(({ targetRef }) => `${addressType} ${targetRef.name} ${ports[0].port}`),
        );
        const wanted = now.service.spec.ipFamilies.flatMap((family) =>
          now.pods.map(
            ({ metadata, spec }) =>
              `${family} ${metadata.name} ${spec.containers[0].ports[0].containerPort}`,
          ),
        );
        expect(listed.sort()).toEqual(wanted.sort());
        expect(Math.max(...sizes(slices))).toBeLessThanOrEqual(now.maxEndpointsPerSlice);
        const reordered = { pods: now.pods.toReversed(), slices: slices.toReversed() };
        expect(writesOf({ ...now, ...reordered })).toEqual([]);
      }),
    );
  });

  it('never unlists a pod that is still selected, whichever writes fail', () => {
    check(
      fc.property(history, (steps) => {
        replay(steps, (now, before, slices) => {
          const [was, is] = [new Set(names(before)), new Set(names(slices))];
          const lost = now.pods.filter(({ metadata: { name } }) => was.has(name) && !is.has(name));
          if (lost.length > 0) throw new Error(`lost ${lost[0].metadata.name}`);
        });
      }),
    );
  });

  it("rewrites one slice for one pod's change, and moves no endpoint", () => {
    check(
      fc.property(history, situation, fc.nat(24), fc.boolean(), (steps, chosen, id, isRemoval) => {
        const now = { ...chosen, service: service() };
        const slices = settled({ ...now, slices: replay(steps) });
        const old = now.pods.find(({ metadata }) => metadata.name === `pod-${id}`);
        const others = now.pods.filter((one) => one !== old);
        const changed = pod(id, { spec: old?.spec, status: { podIPs: [{ ip: '10.9.9.9' }] } });
        const next = { ...now, slices, pods: old && isRemoval ? others : [...others, changed] };
        const filled = ({ verb, slice }) => verb !== 'delete' || slice.endpoints.length > 0;
        expect(writesOf(next).filter(filled)).toHaveLength(1);
        const homes = (all) =>
          others.map(
            ({ metadata }) => all.find((one) => names([one]).includes(metadata.name)).metadata.name,
          );
        expect(homes(settled(next))).toEqual(homes(slices));
      }),
    );
  });
});
